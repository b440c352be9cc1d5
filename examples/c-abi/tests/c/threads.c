/* Threads share a locked list and a volatile long, while collections move them. */

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "support.h"

enum { WORKERS = 3, ROUNDS = 20000, COLLECT_EVERY = 1000, FLIPS = 300000 };
enum { SHARED, NODE, NEXT };

static RcRuntime *runtime;
static RcClass *node_class;
static RcRoot *shared;
static RcFieldName *next, *value, *wide, *done;

typedef struct {
    RcThread *t;
    RcScanner *scanner;
    Locals locals;
} Worker;

static RcObject **attach(Worker *w) {
    *w = (Worker){0};
    OK(rc_attach(runtime, "worker", &w->t));
    OK(rc_scanner_new(runtime, scan_locals, &w->locals, &w->scanner));
    OK(rc_root_get(w->t, shared, &w->locals.slot[SHARED]));
    return w->locals.slot;
}

static void *detach(Worker *w) {
    OK(rc_scanner_free(w->scanner));
    OK(rc_detach(w->t));
    return NULL;
}

static int32_t get_int(RcThread *t, RcFieldName *field, RcObject *object) {
    int32_t result;
    OK(rc.get_field(t, field, object, RC_TYPE_INT, &result));
    return result;
}

static void add_int(RcThread *t, RcFieldName *field, RcObject *object, int32_t delta) {
    int32_t sum = get_int(t, field, object) + delta;
    OK(rc.set_field(t, field, object, RC_TYPE_INT, &sum));
}

static int64_t *wide_address(RcThread *t, RcObject *object) {
    RcFieldLayout layout;
    OK(rc.resolve_field(t, wide, &layout));
    CHECK(layout.is_volatile && layout.ty == RC_TYPE_LONG && layout.instance_offset % 8 == 0);
    return AT(int64_t, object, layout.instance_offset);
}

/* Pushes nodes under the lock, and counts them in both halves of the long, without it. */
static void *push(void *unused) {
    (void)unused;
    Worker w;
    RcObject **local = attach(&w);
    RcThread *t = w.t;
    RcClassLayout layout;
    RcFieldLayout link;
    OK(rc_class_layout(node_class, &layout));
    OK(rc.resolve_field(t, next, &link));
    for (int round = 1; round <= ROUNDS; round++) {
        OK(inline_new(t, node_class, layout, &local[NODE]));
        OK(inline_enter(t, local[NODE]));
        add_int(t, value, local[NODE], round);
        OK(inline_exit(t, local[NODE]));

        OK(inline_enter(t, local[SHARED]));
        OK(rc.get_field(t, next, local[SHARED], RC_TYPE_REFERENCE, &local[NEXT]));
        OK(round % COLLECT_EVERY ? inline_poll(t) : rc.collect(t));
        OK(rc.set_field(t, next, local[NODE], RC_TYPE_REFERENCE, &local[NEXT]));
        inline_store(t, local[SHARED], AT(RcObject *, local[SHARED], link.instance_offset), local[NODE]);
        OK(inline_exit(t, local[SHARED]));

        int64_t *count = wide_address(t, local[SHARED]), seen, found = 0;
        do {
            seen = found;
            OK(rc.compare_and_set_64(count, seen, seen + 0x100000001, &found));
        } while (found != seen);
    }
    OK(rc.enter(t, local[SHARED]));
    add_int(t, done, local[SHARED], 1);
    OK(rc.notify_all(t, local[SHARED]));
    return detach(&w); /* This releases the lock. */
}

/* Flips the long between all zeros and all ones, by address and by name. */
static void *flip(void *unused) {
    (void)unused;
    Worker w;
    RcObject **local = attach(&w);
    int64_t *address = wide_address(w.t, local[SHARED]), seen, ones = -1;
    for (int i = 0; i < FLIPS; i++) {
        OK(rc.store_64(address, 0));
        OK(rc.get_field(w.t, wide, local[SHARED], RC_TYPE_LONG, &seen));
        CHECK(seen == 0 || seen == -1);
        OK(rc.set_field(w.t, wide, local[SHARED], RC_TYPE_LONG, &ones));
        OK(rc.load_64(address, &seen));
        CHECK(seen == 0 || seen == -1);
    }
    return detach(&w);
}

static int pipe_ends[2];

static void *collect_then_write(void *unused) {
    (void)unused;
    Worker w;
    attach(&w);
    OK(rc.collect(w.t));
    CHECK(write(pipe_ends[1], "pinned", 7) == 7);
    return detach(&w);
}

static void *notify(void *unused) {
    (void)unused;
    Worker w;
    RcObject **local = attach(&w);
    OK(rc.enter(w.t, local[SHARED]));
    OK(rc.notify(w.t, local[SHARED]));
    return detach(&w);
}

static void *interrupt(void *handle) {
    OK(rc_handle_interrupt(handle));
    return NULL;
}

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static void join(RcThread *t, pthread_t thread) {
    OK(rc.enter_blocked(t));
    CHECK(pthread_join(thread, NULL) == 0);
    OK(rc.leave_blocked(t));
}

static void no_update_is_lost(RcThread *t, RcObject **local) {
    pthread_t workers[WORKERS];
    OK(rc.enter(t, local[SHARED]));
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start(push, NULL);
    while (get_int(t, done, local[SHARED]) < WORKERS)
        OK(rc.wait(t, local[SHARED], -1));
    OK(rc.exit(t, local[SHARED]));
    for (int i = 0; i < WORKERS; i++)
        join(t, workers[i]);

    int64_t sum = 0, count;
    for (RcObject *node = local[SHARED]; node;) {
        sum += get_int(t, value, node);
        OK(rc.get_field(t, next, node, RC_TYPE_REFERENCE, &node));
    }
    OK(rc.verify(t));
    CHECK(sum == (int64_t)WORKERS * ROUNDS * (ROUNDS + 1) / 2);
    OK(rc.load_64(wide_address(t, local[SHARED]), &count));
    CHECK(count == WORKERS * ROUNDS * 0x100000001);
    RcCounters counters;
    OK(rc_runtime_counters(runtime, &counters));
    CHECK(counters.collections >= ROUNDS / COLLECT_EVERY && counters.inflations > 0);
}

static void a_volatile_long_never_tears(RcThread *t, RcObject **local) {
#if defined(__powerpc__) && !defined(__powerpc64__)
    CHECK(!rc_layout.native_64);
#elif defined(__x86_64__)
    CHECK(rc_layout.native_64);
#endif
    OK(rc.store_64(wide_address(t, local[SHARED]), 0));
    pthread_t first = start(flip, NULL), second = start(flip, NULL);
    join(t, first);
    join(t, second);
}

static void a_system_call_fills_a_pinned_array(RcThread *t, RcObject **local) {
    RcClass *bytes;
    RcPin *pin;
    OK(rc_class_of_arrays(runtime, RC_TYPE_BYTE, &bytes));
    OK(rc.new_array(t, bytes, 7, &local[NODE]));
    OK(rc_pin_new(t, local[NODE], &pin));
    char *buffer = AT(char, local[NODE], rc_layout.primitive_elements);
    CHECK(pipe(pipe_ends) == 0);
    pthread_t writer = start(collect_then_write, NULL);
    OK(rc.enter_blocked(t));
    CHECK(read(pipe_ends[0], buffer, 7) == 7);
    OK(rc.leave_blocked(t));
    join(t, writer);
    OK(rc_pin_free(pin));
    CHECK(strcmp(AT(char, local[NODE], rc_layout.primitive_elements), "pinned") == 0);
    OK(rc_class_free(bytes));
}

static void a_wait_says_why_it_ended(RcThread *t, RcObject **local) {
    RcHandle *handle;
    OK(rc_handle_new(t, &handle));
    OK(rc.enter(t, local[SHARED]));
    EXPECT(TIMED_OUT, rc.wait(t, local[SHARED], 1000000));
    pthread_t other = start(interrupt, handle);
    EXPECT(INTERRUPTED, rc.wait(t, local[SHARED], -1));
    join(t, other);
    other = start(notify, NULL);
    OK(rc.wait(t, local[SHARED], INT64_MAX));
    OK(rc.exit(t, local[SHARED]));
    join(t, other);
    OK(rc_handle_free(handle));
}

enum { RUNNABLE = 1, BLOCKED, WAITING, TIMED_WAITING, TERMINATED };

static void await_state(RcThread *t, RcHandle *handle, uint32_t wanted) {
    uint32_t state = 0;
    OK(rc.enter_blocked(t));
    while (state != wanted) {
        sched_yield();
        OK(rc.thread_state(handle, &state));
    }
    OK(rc.leave_blocked(t));
}

static void *idle_in_every_way(void *worker) {
    Worker *w = worker;
    bool was_interrupted;
    OK(rc.leave_blocked(w->t));
    OK(rc.park(w->t, -1));
    EXPECT(INTERRUPTED, rc.sleep(w->t, INT64_MAX / 2));
    OK(rc.take_interrupt(w->t, &was_interrupted));
    CHECK(!was_interrupted);
    OK(rc.enter(w->t, w->locals.slot[SHARED]));
    return detach(w);
}

static void another_thread_sees_and_ends_each_wait(RcThread *t, RcObject **local) {
    Worker w;
    RcHandle *handle;
    RcLockUsage usage;
    uint64_t entrant;
    OK(rc.set_tag(t, 1));
    OK(rc.enter(t, local[SHARED]));
    attach(&w);
    OK(rc.set_tag(w.t, 2));
    OK(rc_handle_new(w.t, &handle));
    OK(rc.enter_blocked(w.t));
    pthread_t other = start(idle_in_every_way, &w);

    await_state(t, handle, WAITING);
    OK(rc.unpark(handle));
    await_state(t, handle, TIMED_WAITING);
    OK(rc.interrupt(handle));
    await_state(t, handle, BLOCKED);
    do {
        OK(rc.poll(t));
        OK(rc.lock_usage(t, local[SHARED], &entrant, 1, &usage));
    } while (usage.entrants == 0);
    CHECK(usage.holder == 1 && usage.depth == 1 && usage.waiters == 0 && entrant == 2);
    OK(rc.exit(t, local[SHARED]));
    join(t, other);
    await_state(t, handle, TERMINATED);
    OK(rc_handle_free(handle));
}

static void a_field_can_be_the_interrupt_flag(RcThread *t, RcObject **local) {
    const RcFieldDeclaration declared = {.name = "interrupted", .ty = RC_TYPE_BOOLEAN, .is_volatile = true};
    RcClass *klass;
    RcFieldName *flag;
    bool is_set = true;
    OK(rc_class_define(runtime, "Thread", &declared, 1, &klass));
    OK(rc_field_new("Thread", "interrupted", &flag));
    OK(rc.new_object(t, klass, &local[NODE]));
    OK(rc.keep_interrupt_in(t, local[NODE], flag));
    EXPECT(TIMED_OUT, rc.park(t, 0));
    EXPECT(BAD_ARGUMENT, rc.sleep(t, -1));
    OK(rc.set_field(t, flag, local[NODE], RC_TYPE_BOOLEAN, &is_set));
    EXPECT(INTERRUPTED, rc.sleep(t, INT64_MAX / 2));
    OK(rc.get_field(t, flag, local[NODE], RC_TYPE_BOOLEAN, &is_set));
    CHECK(!is_set);
    OK(rc_field_free(flag));
    OK(rc_class_free(klass));
}

int main(void) {
    const RcFieldDeclaration fields[] = {
        {.name = "next", .ty = RC_TYPE_REFERENCE},
        {.name = "value", .ty = RC_TYPE_INT},
        {.name = "wide", .ty = RC_TYPE_LONG, .is_volatile = true},
        {.name = "done", .ty = RC_TYPE_INT},
    };
    RcFieldName **names[] = {&next, &value, &wide, &done};
    for (int i = 0; i < 4; i++)
        OK(rc_field_new("Node", fields[i].name, names[i]));
    OK(rc_runtime_new(32 << 20, false, &runtime));
    OK(rc_class_define(runtime, "Node", fields, 4, &node_class));

    RcThread *first;
    RcObject *object;
    OK(rc_attach(runtime, "first", &first));
    OK(rc.new_object(first, node_class, &object));
    OK(rc_root_new(first, object, &shared));
    OK(rc_detach(first));

    Worker w;
    RcObject **local = attach(&w);
    no_update_is_lost(w.t, local);
    a_volatile_long_never_tears(w.t, local);
    a_system_call_fills_a_pinned_array(w.t, local);
    a_wait_says_why_it_ended(w.t, local);
    another_thread_sees_and_ends_each_wait(w.t, local);
    a_field_can_be_the_interrupt_flag(w.t, local);
    detach(&w);

    for (int i = 0; i < 4; i++)
        OK(rc_field_free(*names[i]));
    OK(rc_root_free(shared));
    OK(rc_class_free(node_class));
    OK(rc_runtime_free(runtime));
}
