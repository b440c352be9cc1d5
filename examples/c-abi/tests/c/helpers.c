/* Each helper on one thread, with good and bad arguments. Every allocation collects. */

#include "support.h"

static RcRuntime *runtime;
static RcThread *t;
static RcClass *plain, *arrays[RC_TYPE_U64 + 1];
static Locals locals;

#define A locals.slot[0]
#define B locals.slot[1]
#define C locals.slot[2]
#define ELEMENTS(type, array) AT(type, array, rc_layout.primitive_elements)
#define GIVES(type, expected, helper, ...) \
    do { \
        type result; \
        OK(rc.helper(t, __VA_ARGS__, &result)); \
        CHECK(result == (expected)); \
    } while (0)

static const size_t SIZES[] = {1, 1, 2, 2, 4, 8, 4, 8, sizeof(void *), 8, 1, 4, 8};
enum { NO_TYPE = RC_TYPE_U64 + 1 };

static void fields_of_every_type(void) {
    for (uint32_t ty = 0; ty < NO_TYPE; ty++) {
        for (int flags = 0; flags < 4; flags++) {
            char name[] = {'C', 'a' + ty, 'a' + flags, 0};
            RcFieldDeclaration declared = {"f", ty, flags & 1, flags & 2};
            RcFieldName *field;
            RcFieldLayout layout;
            RcClass *klass;
            OK(rc_field_new(name, "f", &field));
            EXPECT(UNKNOWN_CLASS, rc.resolve_field(t, field, &layout));
            OK(rc_class_define(runtime, name, &declared, 1, &klass));
            OK(rc.new_object(t, plain, &B));
            OK(rc.new_object(t, klass, &A));

            unsigned char in[8] = {1, 2, 3, 4, 5, 6, 7, 8}, out[9] = {0};
            if (ty == RC_TYPE_REFERENCE)
                memcpy(in, &B, sizeof B);
            if (ty == RC_TYPE_TAGGED)
                memcpy(in, &(uint64_t){tag_double(1.5)}, 8);
            if (declared.is_static) {
                OK(rc.set_static(t, field, ty, in));
                OK(rc.get_static(t, field, ty, out));
                EXPECT(WRONG_SCOPE, rc.get_field(t, field, A, ty, out));
            } else {
                OK(rc.set_field(t, field, A, ty, in));
                OK(rc.get_field(t, field, A, ty, out));
                EXPECT(WRONG_SCOPE, rc.set_static(t, field, ty, in));
                EXPECT(WRONG_CLASS, rc.get_field(t, field, B, ty, out));
                EXPECT(WRONG_TYPE, rc.get_field(t, field, A, (ty + 1) % NO_TYPE, out));
                EXPECT(BAD_ARGUMENT, rc.set_field(t, field, A, NO_TYPE, in));
                EXPECT(NULL_POINTER, rc.get_field(t, field, NULL, ty, out));
                EXPECT(NULL_POINTER, rc.get_field(t, NULL, A, ty, out));
                EXPECT(NULL_POINTER, rc.get_field(t, field, A, ty, NULL));
                EXPECT(NULL_POINTER, rc.set_field(t, field, A, ty, NULL));
            }
            CHECK(memcmp(in, out, SIZES[ty]) == 0 && out[SIZES[ty]] == 0);

            OK(rc.resolve_field(t, field, &layout));
            CHECK(layout.ty == ty && layout.is_volatile == declared.is_volatile);
            CHECK(layout.class_word == *AT(uint32_t, A, rc_layout.object_class));
            void *address = declared.is_static ? layout.static_address : AT(void, A, layout.instance_offset);
            CHECK(memcmp(in, address, SIZES[ty]) == 0 && (uintptr_t)address % SIZES[ty] == 0);
            OK(rc_field_free(field));
            OK(rc_class_free(klass));
        }
    }
}

static void arrays_of_every_primitive(void) {
    const unsigned char one[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (uint32_t ty = 0; ty < NO_TYPE; ty++) {
        if (ty == RC_TYPE_REFERENCE || ty == RC_TYPE_TAGGED)
            continue;
        int32_t order;
        unsigned char element[8] = {0};
        OK(rc.new_array(t, arrays[ty], 100, &A));
        OK(rc.new_array(t, arrays[ty], 100, &B));
        CHECK(*AT(uint32_t, A, rc_layout.array_length) == 100);
        GIVES(int32_t, -1, array_mismatch, A, B);
        OK(rc.array_fill(t, A, 70, 30, ty, one));
        GIVES(int32_t, 70, array_mismatch, A, B);
        GIVES(bool, false, array_equals, A, B);
        OK(rc.array_compare(t, A, B, &order));
        CHECK(order > 0);
        OK(rc.array_copy(t, A, 60, B, 60, 40));
        GIVES(bool, true, array_equals, A, B);

        OK(rc.array_copy(t, A, 100, B, 100, 0));
        EXPECT(OUT_OF_BOUNDS, rc.array_copy(t, A, 101, B, 0, 0));
        EXPECT(OUT_OF_BOUNDS, rc.array_copy(t, A, 0, B, 1, 100));
        EXPECT(OUT_OF_BOUNDS, rc.array_fill(t, A, 1, SIZE_MAX, ty, one));
        EXPECT(WRONG_TYPE, rc.array_fill(t, A, 0, 1, (ty + 1) % NO_TYPE, one));
        EXPECT(NULL_POINTER, rc.array_fill(t, A, 0, 1, ty, NULL));
        GIVES(bool, true, array_equals, A, B);

        OK(rc.set_element(t, NULL, A, 5, ty, one));
        GIVES(int32_t, 5, array_mismatch, A, B);
        OK(rc.get_element(t, NULL, A, 5, ty, element));
        CHECK(memcmp(element, one, SIZES[ty]) == 0);
        EXPECT(OUT_OF_BOUNDS, rc.get_element(t, NULL, A, 100, ty, element));
        EXPECT(WRONG_TYPE, rc.set_element(t, NULL, A, 0, (ty + 1) % NO_TYPE, one));
    }
    OK(rc.new_array(t, arrays[RC_TYPE_BYTE], 1, &A));
    OK(rc.array_fill(t, A, 0, 1, RC_TYPE_BYTE, &(int8_t){-1}));
    GIVES(int32_t, 30, array_hash_code, A);
    EXPECT(WRONG_CLASS, rc.array_copy(t, A, 0, B, 0, 1));
    OK(rc.new_array(t, arrays[RC_TYPE_BOOLEAN], 1, &A));
    OK(rc.array_fill(t, A, 0, 1, RC_TYPE_BOOLEAN, &(uint8_t){0x80}));
    CHECK(*ELEMENTS(uint8_t, A) == 1);
}

static void arrays_of_references(void) {
    OK(rc.new_array(t, arrays[RC_TYPE_REFERENCE], 3, &A));
    OK(rc.new_object(t, plain, &B));
    RcObject **element = AT(RcObject *, A, rc_layout.traced_elements);
    inline_store(t, A, &element[0], A);
    inline_store(t, A, &element[1], B);
    OK(rc.array_copy(t, A, 0, A, 1, 2));
    CHECK(element[0] == A && element[1] == A && element[2] == B);
    inline_store(t, A, &element[0], NULL);
    OK(rc.array_copy(t, A, 1, A, 0, 2));
    CHECK(element[0] == A && element[1] == B && element[2] == B);
    EXPECT(WRONG_TYPE, rc.array_hash_code(t, A, &(int32_t){0}));
    EXPECT(WRONG_CLASS, rc.array_hash_code(t, B, &(int32_t){0}));
}

static void strings(void) {
    const uint16_t units[] = {'c', 'a', 'f', 0xE9, 0x141};
    OK(rc.new_string(t, RC_TYPE_BYTE, "caf\xE9", 4, &A));
    OK(rc.new_string(t, RC_TYPE_CHAR, units, 4, &B));
    OK(rc.new_string(t, RC_TYPE_CHAR, units, 5, &C));
    GIVES(bool, true, string_equals, A, B);
    GIVES(bool, false, string_equals, A, C);
    GIVES(int32_t, -1, string_compare, A, C);
    GIVES(int32_t, 3045921, string_hash_code, A);
    GIVES(int32_t, 0, string_index_of, C, A, 0);
    GIVES(int32_t, -1, string_index_of, C, A, SIZE_MAX);
    GIVES(int32_t, 4, string_index_of_char, C, 0x141, 0);
    GIVES(size_t, 5, string_length, C);
    GIVES(uint16_t, 0xE9, string_char_at, A, 3);
    EXPECT(OUT_OF_BOUNDS, rc.string_char_at(t, A, 4, &(uint16_t){0}));
    EXPECT(TOO_LONG, rc.new_string(t, RC_TYPE_BYTE, "", SIZE_MAX, &A));
    EXPECT(NULL_POINTER, rc.new_string(t, RC_TYPE_BYTE, NULL, 1, &A));
    EXPECT(MISALIGNED, rc.new_string(t, RC_TYPE_CHAR, (const char *)units + 1, 1, &A));
    EXPECT(WRONG_TYPE, rc.new_string(t, RC_TYPE_INT, units, 1, &A));

    OK(rc.new_array(t, arrays[RC_TYPE_CHAR], 5, &A));
    OK(rc.new_array(t, arrays[RC_TYPE_BYTE], 6, &B));
    memcpy(ELEMENTS(uint16_t, A), units, sizeof units);
    GIVES(size_t, 4, compress, A, 0, B, 1, 5);
    GIVES(size_t, 3, count_ascii, B, 1, 4);
    OK(rc.inflate(t, B, 3, A, 0, 2));
    CHECK(ELEMENTS(uint16_t, A)[0] == 'f' && ELEMENTS(uint16_t, A)[1] == 0xE9);
    EXPECT(WRONG_TYPE, rc.inflate(t, A, 0, B, 0, 1));
    EXPECT(OUT_OF_BOUNDS, rc.inflate(t, B, 0, A, 0, 6));
    EXPECT(WRONG_CLASS, rc.string_equals(t, C, A, &(bool){0}));
}

static void monitors(void) {
    uint32_t hash;
    OK(rc.new_object(t, plain, &A));
    EXPECT(NOT_OWNER, rc.exit(t, A));
    EXPECT(NOT_OWNER, rc.notify(t, A));
    EXPECT(NOT_OWNER, rc.wait(t, A, 0));
    OK(rc.enter(t, A));
    OK(rc.identity_hash(t, A, &hash));
    OK(rc.collect(t));
    GIVES(uint32_t, hash, identity_hash, A);
    OK(rc.exit(t, A));
    EXPECT(NOT_OWNER, inline_exit(t, A));
}

static void bad_arguments(void) {
    RcClass *klass;
    RcFieldName *field;
    RcRuntime *other;
    int64_t cells[2] = {0};
    EXPECT(NULL_POINTER, rc.poll(NULL));
    EXPECT(NULL_POINTER, rc.enter(t, NULL));
    EXPECT(NULL_POINTER, rc.wait(t, NULL, 0));
    EXPECT(NULL_POINTER, rc.new_object(t, NULL, &A));
    EXPECT(NULL_POINTER, rc.new_object(t, plain, NULL));
    EXPECT(NULL_POINTER, rc.store_64(NULL, 0));
    EXPECT(NULL_POINTER, rc_scanner_new(runtime, NULL, NULL, &(RcScanner *){0}));
    EXPECT(MISALIGNED, rc.store_64(AT(int64_t, (uintptr_t)cells | 4, 0), 0));
    EXPECT(WRONG_CLASS, rc.new_object(t, arrays[0], &A));
    EXPECT(WRONG_CLASS, rc.new_array(t, plain, 1, &A));
    EXPECT(TOO_LONG, rc.new_array(t, arrays[0], SIZE_MAX, &A));
    EXPECT(OUT_OF_MEMORY, rc.new_array(t, arrays[RC_TYPE_LONG], INT32_MAX, &A));
    EXPECT(DUPLICATE, rc_class_define(runtime, "Plain", NULL, 0, &klass));
    EXPECT(NULL_POINTER, rc_class_define(runtime, "Other", NULL, 1, &klass));
    EXPECT(TOO_MANY, rc_class_define(runtime, "Other", NULL, SIZE_MAX, &klass));
    EXPECT(BAD_ARGUMENT, rc_class_define(runtime, "\xFF", NULL, 0, &klass));
    EXPECT(BAD_ARGUMENT, rc_class_of_arrays(runtime, NO_TYPE, &klass));
    EXPECT(BAD_ARGUMENT, rc_runtime_new(1, false, &other));

    OK(rc_field_new("Plain", "absent", &field));
    EXPECT(UNKNOWN_FIELD, rc.get_field(t, field, A, RC_TYPE_LONG, cells));
    OK(rc_field_free(field));

    OK(rc_runtime_new(1 << 20, false, &other));
    OK(rc_class_define(other, "Plain", NULL, 0, &klass));
    EXPECT(WRONG_RUNTIME, rc.new_object(t, klass, &A));
    OK(rc_runtime_free(other));
    OK(rc_class_free(klass));

    OK(rc.enter_blocked(t));
    EXPECT(BLOCKED, rc.enter_blocked(t));
    EXPECT(BLOCKED, rc.new_object(t, plain, &A));
    OK(rc.leave_blocked(t));
    OK(rc.new_object(t, plain, &A));
}

int main(void) {
    RcScanner *scanner;
    OK(rc_runtime_new(8 << 20, true, &runtime));
    OK(rc_attach(runtime, "main", &t));
    OK(rc_scanner_new(runtime, scan_locals, &locals, &scanner));
    OK(rc_class_define(runtime, "Plain", NULL, 0, &plain));
    for (uint32_t ty = 0; ty < NO_TYPE; ty++)
        OK(rc_class_of_arrays(runtime, ty, &arrays[ty]));

    fields_of_every_type();
    arrays_of_every_primitive();
    arrays_of_references();
    strings();
    monitors();
    bad_arguments();

    for (uint32_t ty = 0; ty < NO_TYPE; ty++)
        OK(rc_class_free(arrays[ty]));
    OK(rc_class_free(plain));
    OK(rc_scanner_free(scanner));
    OK(rc.enter_blocked(t));
    OK(rc_detach(t));
    OK(rc_runtime_free(runtime));
}
