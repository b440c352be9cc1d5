/* Checks, and the inline sequences of docs/abi.md as a C compiler would emit them. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime_core.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
#define EXPECT(status, call) CHECK((call) == RC_STATUS_##status)
#define OK(call) EXPECT(OK, call)

#define rc rc_helpers
#define AT(type, base, offset) ((type *)((char *)(base) + (offset)))
#define LOAD(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define RELEASE(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")

/* A thread's references, which the collector updates. */
typedef struct {
    RcObject *slot[4];
} Locals;

static inline void scan_locals(void *data, RcVisit visit, void *collector) {
    Locals *locals = data;
    for (size_t i = 0; i < sizeof locals->slot / sizeof *locals->slot; i++)
        visit(collector, &locals->slot[i]);
}

static inline RcStatus inline_poll(RcThread *t) {
    return LOAD(*AT(uint32_t *, t, rc_layout.thread_poll)) ? rc.poll(t) : RC_STATUS_OK;
}

static inline RcStatus inline_new(RcThread *t, RcClass *klass, RcClassLayout layout, RcObject **out) {
    void *point = *AT(void *, t, rc_layout.thread_point);
    uintptr_t *init = AT(uintptr_t, point, rc_layout.point_init);
    uintptr_t start = LOAD(init), end = start + layout.size;
    if (end < start || end > LOAD(AT(uintptr_t, point, rc_layout.point_limit)))
        return rc.new_object(t, klass, out);
    __atomic_store_n(init, end, __ATOMIC_RELAXED);
    *out = memset((void *)start, 0, layout.size);
    *AT(uint32_t, start, rc_layout.object_class) = layout.word;
    return RC_STATUS_OK;
}

static inline RcStatus inline_enter(RcThread *t, RcObject *object) {
    void *owner = *AT(void *, t, rc_layout.thread_owner);
    uint32_t *word = AT(uint32_t, object, rc_layout.object_lock);
    uint32_t *ticket = AT(uint32_t, owner, rc_layout.owner_ticket), seen = LOAD(word);
    uint32_t **top = AT(uint32_t *, owner, rc_layout.owner_top);
    if (!LOAD(top) && seen == LOAD(ticket)) {
        RELEASE(top, word);
        COMPILER_BARRIER();
        if (LOAD(ticket) == seen)
            return RC_STATUS_OK;
        RELEASE(top, NULL);
        COMPILER_BARRIER();
    }
    return rc.enter(t, object);
}

static inline RcStatus inline_exit(RcThread *t, RcObject *object) {
    void *owner = *AT(void *, t, rc_layout.thread_owner);
    uint32_t *word = AT(uint32_t, object, rc_layout.object_lock);
    uint32_t **top = AT(uint32_t *, owner, rc_layout.owner_top);
    if (LOAD(top) == word) {
        RELEASE(top, NULL);
        COMPILER_BARRIER();
        if (!(LOAD(AT(uint32_t, owner, rc_layout.owner_ticket)) & rc_layout.ticket_closed))
            return RC_STATUS_OK;
        RELEASE(top, word);
    }
    return rc.exit(t, object);
}

static inline bool is_watched(RcObject *object) {
    uintptr_t address = (uintptr_t)object, table = address & ~rc_layout.barrier_chunk_mask;
    uintptr_t page = (address >> rc_layout.barrier_page_shift) & rc_layout.barrier_table_mask;
    return LOAD(AT(uint8_t, table, page)) & rc_layout.barrier_watched;
}

static inline void inline_store(RcThread *t, RcObject *object, RcObject **slot, RcObject *value) {
    if (is_watched(object))
        OK(rc.write_barrier(t, object, slot, value));
    RELEASE(slot, value);
}

static inline bool is_reference(uint64_t tagged) {
    return tagged - rc_layout.tagged_first_reference < rc_layout.tagged_references;
}

static inline uint64_t tag_int(int32_t value) {
    return rc_layout.tagged_int | (uint32_t)value;
}

static inline uint64_t tag_double(double value) {
    uint64_t bits = 0x7FF8ull << 48;
    if (value == value)
        memcpy(&bits, &value, sizeof bits);
    return bits + rc_layout.tagged_float_offset;
}
