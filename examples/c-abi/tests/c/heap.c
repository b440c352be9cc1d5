/* The write barrier on every way to store, and inheritance, tails, tagged values and weak references. */

#include "support.h"

static RcRuntime *runtime;
static RcThread *t;
static RcClass *base, *derived, *references, *values;
static RcFieldName *link, *value, *global, *number, *rest;
static Locals locals;

#define OLD locals.slot[0]
#define YOUNG locals.slot[1]
#define OTHER locals.slot[2]

static RcFieldLayout resolve(RcFieldName *field) {
    RcFieldLayout layout;
    OK(rc.resolve_field(t, field, &layout));
    return layout;
}

static uint64_t tag(RcObject *object) {
    uint64_t tagged;
    OK(rc.tag_object(t, object, &tagged));
    CHECK(is_reference(tagged) && (!rc_layout.tagged_is_address || tagged == (uintptr_t)object));
    return tagged;
}

static RcObject *untag(uint64_t tagged) {
    RcObject *object;
    OK(rc.untag_object(t, tagged, &object));
    return object;
}

/* Allocates until the heap collects by itself. */
static void collect_young(void) {
    RcCounters before, now;
    RcObject *garbage;
    OK(rc_runtime_counters(runtime, &before));
    do {
        OK(rc.new_array(t, values, 100, &garbage));
        OK(rc_runtime_counters(runtime, &now));
    } while (now.collections == before.collections);
}

/* Makes OLD an old object of `klass`, and YOUNG a young one whose number is 42. */
static void set_up(RcClass *klass) {
    OK(klass == derived ? rc.new_object_with_tail(t, klass, 3, &OLD) : rc.new_array(t, klass, 3, &OLD));
    OK(rc.collect(t));
    OK(rc.new_array(t, klass == derived ? references : klass, 3, &OTHER));
    OK(rc.new_object(t, base, &YOUNG));
    OK(rc.set_field(t, number, YOUNG, RC_TYPE_INT, &(int32_t){42}));
    CHECK(is_watched(OLD) && !is_watched(YOUNG));
}

/* Only what was just stored keeps YOUNG. `load` reads it back into `found` or `tagged`. */
#define SURVIVES(load) \
    do { \
        RcObject *found = YOUNG = OTHER = NULL; \
        uint64_t tagged = 0; \
        int32_t answer; \
        OK(rc.verify(t)); \
        collect_young(); \
        OK(load); \
        OK(rc.get_field(t, number, found ? found : untag(tagged), RC_TYPE_INT, &answer)); \
        CHECK(answer == 42); \
    } while (0)

static void fields_have_the_barrier(void) {
    set_up(derived);
    OK(rc.set_field(t, link, OLD, RC_TYPE_REFERENCE, &YOUNG));
    SURVIVES(rc.get_field(t, link, OLD, RC_TYPE_REFERENCE, &found));

    set_up(derived);
    inline_store(t, OLD, AT(RcObject *, OLD, resolve(link).instance_offset), YOUNG);
    SURVIVES(rc.get_field(t, link, OLD, RC_TYPE_REFERENCE, &found));

    set_up(derived);
    OK(rc.set_field(t, value, OLD, RC_TYPE_TAGGED, &(uint64_t){tag(YOUNG)}));
    SURVIVES(rc.get_field(t, value, OLD, RC_TYPE_TAGGED, &tagged));

    set_up(derived);
    uint64_t *slot = AT(uint64_t, OLD, resolve(value).instance_offset);
    OK(rc.write_barrier_tagged(t, OLD, slot, tag(YOUNG)));
    OK(rc.store_64((int64_t *)slot, (int64_t)tag(YOUNG)));
    SURVIVES(rc.get_field(t, value, OLD, RC_TYPE_TAGGED, &tagged));

    set_up(derived);
    OK(rc.set_static(t, global, RC_TYPE_REFERENCE, &YOUNG));
    SURVIVES(rc.get_static(t, global, RC_TYPE_REFERENCE, &found));

    set_up(derived);
    OK(rc.set_element(t, rest, OLD, 2, RC_TYPE_REFERENCE, &YOUNG));
    SURVIVES(rc.get_element(t, rest, OLD, 2, RC_TYPE_REFERENCE, &found));
}

static void elements_have_the_barrier(RcClass *klass, uint32_t ty) {
    for (int way = 0; way < 3; way++) {
        set_up(klass);
        uint64_t young = tag(YOUNG);
        const void *stored = ty == RC_TYPE_TAGGED ? (void *)&young : (void *)&YOUNG;
        OK(way == 0 ? rc.array_fill(t, OLD, 1, 2, ty, stored)
                    : rc.set_element(t, NULL, way == 1 ? OLD : OTHER, 2, ty, stored));
        if (way == 2)
            OK(rc.array_copy(t, OTHER, 1, OLD, 1, 2));
        SURVIVES(rc.get_element(t, NULL, OLD, 2, ty, ty == RC_TYPE_TAGGED ? (void *)&tagged : (void *)&found));
    }
}

static void the_verifier_finds_a_store_without_the_barrier(void) {
    set_up(references);
    RcObject **slot = AT(RcObject *, OLD, rc_layout.traced_elements);
    *slot = YOUNG;
    EXPECT(BROKEN, rc.verify(t));
    *slot = NULL;
    OK(rc.verify(t));
}

static void subclasses_and_tails(void) {
    bool is;
    RcClass *klass;
    set_up(derived);
    OK(rc.is_instance(t, OLD, base, &is));
    CHECK(is);
    OK(rc.is_instance(t, YOUNG, derived, &is));
    CHECK(!is);
    EXPECT(WRONG_CLASS, rc.get_field(t, value, YOUNG, RC_TYPE_TAGGED, &(uint64_t){0}));

    RcFieldLayout tail = resolve(rest);
    CHECK(*AT(uint32_t, OLD, tail.tail_length_offset) == 3 && resolve(link).tail_length_offset == 0);
    OK(rc.set_element(t, rest, OLD, 1, RC_TYPE_REFERENCE, &YOUNG));
    CHECK(AT(RcObject *, OLD, tail.instance_offset)[1] == YOUNG);
    EXPECT(OUT_OF_BOUNDS, rc.set_element(t, rest, OLD, 3, RC_TYPE_REFERENCE, &YOUNG));
    EXPECT(WRONG_SCOPE, rc.set_element(t, link, OLD, 0, RC_TYPE_REFERENCE, &YOUNG));
    EXPECT(WRONG_CLASS, rc.set_element(t, NULL, OLD, 0, RC_TYPE_REFERENCE, &YOUNG));
    EXPECT(WRONG_CLASS, rc.new_object_with_tail(t, base, 1, &YOUNG));
    EXPECT(WRONG_CLASS, rc_class_extend(runtime, "AfterTail", derived, NULL, 0, NULL, &klass));
    EXPECT(WRONG_CLASS, rc_class_extend(runtime, "AfterArray", values, NULL, 0, NULL, &klass));
}

static void bad_tagged_values_and_slots(void) {
    set_up(values);
    const uint64_t good[] = {0, 255, tag_int(-1), tag_double(-0.0), tag_double(__builtin_nan(""))};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        uint64_t found;
        OK(rc.set_element(t, NULL, OLD, 0, RC_TYPE_TAGGED, &good[i]));
        OK(rc.get_element(t, NULL, OLD, 0, RC_TYPE_TAGGED, &found));
        CHECK(found == good[i] && !is_reference(found) && !untag(found));
    }
    uint64_t nothing = rc_layout.tagged_float_offset - 1;
    EXPECT(BAD_ARGUMENT, rc.set_element(t, NULL, OLD, 0, RC_TYPE_TAGGED, &nothing));
    EXPECT(NULL_POINTER, rc.write_barrier(t, OLD, NULL, YOUNG));
    EXPECT(MISALIGNED, rc.write_barrier_tagged(t, OLD, (uint64_t *)((uintptr_t)OLD + 17), 0));
}

static void a_weak_reference_follows_its_object_and_does_not_keep_it(void) {
    RcWeak *weak;
    RcObject *found;
    set_up(values);
    OK(rc.weak_new(t, YOUNG, &weak));
    collect_young();
    OK(rc.weak_get(t, weak, &found));
    CHECK(found == YOUNG);
    YOUNG = NULL;
    OK(rc.collect(t));
    OK(rc.weak_get(t, weak, &found));
    CHECK(found == NULL);
    OK(rc.weak_free(weak));
}

int main(void) {
    const RcFieldDeclaration fields[] = {
        {.name = "link", .ty = RC_TYPE_REFERENCE},
        {.name = "number", .ty = RC_TYPE_INT},
        {.name = "global", .ty = RC_TYPE_REFERENCE, .is_static = true},
        {.name = "value", .ty = RC_TYPE_TAGGED},
        {.name = "rest", .ty = RC_TYPE_REFERENCE},
    };
    RcFieldName **names[] = {&link, &number, &global, &value, &rest};
    for (int i = 0; i < 5; i++)
        OK(rc_field_new(i < 3 ? "Base" : "Derived", fields[i].name, names[i]));
    RcScanner *scanner;
    OK(rc_runtime_new(32 << 20, false, &runtime));
    OK(rc_attach(runtime, "main", &t));
    OK(rc_scanner_new(runtime, scan_locals, &locals, &scanner));
    OK(rc_class_define(runtime, "Base", fields, 3, &base));
    OK(rc_class_extend(runtime, "Derived", base, &fields[3], 1, &fields[4], &derived));
    OK(rc_class_of_arrays(runtime, RC_TYPE_REFERENCE, &references));
    OK(rc_class_of_arrays(runtime, RC_TYPE_TAGGED, &values));

    fields_have_the_barrier();
    elements_have_the_barrier(references, RC_TYPE_REFERENCE);
    elements_have_the_barrier(values, RC_TYPE_TAGGED);
    the_verifier_finds_a_store_without_the_barrier();
    subclasses_and_tails();
    bad_tagged_values_and_slots();
    a_weak_reference_follows_its_object_and_does_not_keep_it();

    RcClass *classes[] = {base, derived, references, values};
    for (int i = 0; i < 4; i++)
        OK(rc_class_free(classes[i]));
    for (int i = 0; i < 5; i++)
        OK(rc_field_free(*names[i]));
    OK(rc_scanner_free(scanner));
    OK(rc_detach(t));
    OK(rc_runtime_free(runtime));
}
