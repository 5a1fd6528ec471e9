/* Every call, in testdata/. It compiles as C and as C++. */

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorwire.h"

/* As in dlpack.h. */
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
};

/* A TensorProto: float32 [2, 3], with the values 1 to 6. */
static const char PROTO[] = "\x08\x01\x12\x08\x12\x02\x08\x02\x12\x02\x08\x03\x22\x18"
                            "\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40\0\0\x80\x40\0\0\xa0\x40\0\0\xc0\x40";
static const float VALUES[] = {1, 2, 3, 4, 5, 6};

static void fails(tw_status found, tw_status wanted, const char *words) {
    if (found != wanted || !strstr(tw_last_error(), words)) {
        fprintf(stderr, "wanted %d, \"%s\"; found %d, \"%s\"\n", wanted, words, found, tw_last_error());
        abort();
    }
}

/* The tensor outlives its model. */
static tw_tensor *find(const char *path, uint32_t flags, const char *name) {
    tw_model *model;
    tw_tensor *tensor;
    assert(tw_open(path, flags, NULL, &model) == TW_OK && tw_model_find(model, name, &tensor) == TW_OK);
    tw_model_free(model);
    return tensor;
}

static void values_in_memory(void) {
    tw_model *model;
    tw_tensor *tensor, *columns, *corner;
    assert(tw_open_memory(PROTO, sizeof PROTO - 1, 0, NULL, &model) == TW_OK);
    assert(tw_model_count(model) == 1 && !strcmp(tw_model_format(model), "tf-tensor"));
    assert(tw_model_get(model, 0, &tensor) == TW_OK);
    assert(tw_tensor_dtype(tensor) == TW_FLOAT32 && tw_tensor_count(tensor) == 6);
    assert(tw_tensor_rank(tensor) == 2 && tw_tensor_shape(tensor)[1] == 3);

    const void *data;
    size_t len;
    assert(tw_tensor_borrow(tensor, &data, &len) == TW_OK && data == PROTO + 14 && len == 24);
    float *floats = (float *)malloc(24);
    assert(tw_tensor_copy(tensor, floats, 24) == TW_OK && !memcmp(floats, VALUES, 24));
    uint16_t halves[4];
    double one;
    assert(tw_tensor_narrow(tensor, 1, 1, 3, &columns) == TW_OK);
    assert(tw_tensor_convert(columns, TW_BFLOAT16, halves, 4) == TW_OK && halves[3] == 0x40c0);
    assert(tw_tensor_narrow(columns, 1, 1, 2, &corner) == TW_OK);
    tw_tensor_free(columns);
    assert(tw_tensor_narrow(corner, 0, 0, 1, &columns) == TW_OK);
    assert(tw_tensor_convert(columns, TW_FLOAT64, &one, 1) == TW_OK && one == 3);
    tw_tensor_free(columns);

    fails(tw_tensor_borrow(corner, &data, &len), TW_ERROR_NOT_CONTIGUOUS, "copy");
    fails(tw_tensor_copy(tensor, floats, 20), TW_ERROR_MISMATCH, "6 elements");
    fails(tw_tensor_copy(tensor, floats, SIZE_MAX), TW_ERROR_ARGUMENT, "so long");
    fails(tw_tensor_convert(tensor, TW_INT32, floats, 6), TW_ERROR_ARGUMENT, "dtype");
    fails(tw_tensor_convert(tensor, TW_FLOAT32, (char *)floats + 1, 6), TW_ERROR_ARGUMENT, "aligned");
    fails(tw_tensor_narrow(tensor, 2, 0, 1, &columns), TW_ERROR_MISMATCH, "axis");
    fails(tw_tensor_narrow(tensor, 0, 2, 1, &columns), TW_ERROR_MISMATCH, "");
    fails(tw_tensor_string(tensor, 0, &data, &len), TW_ERROR_MISMATCH, "no string");
    fails(tw_model_get(model, 1, &columns), TW_ERROR_NOT_FOUND, "at 1");
    assert(!columns);
    free(floats);
    tw_tensor_free(corner);
    tw_tensor_free(tensor);
    tw_model_free(model);
}

static void null_is_refused(void) {
    tw_model *model;
    tw_tensor *tensor = find("mlp.onnx", 0, "fc2.bias"), *other;
    struct DLManagedTensorVersioned *managed;
    const void *data;
    size_t len;
    fails(tw_open(NULL, 0, NULL, &model), TW_ERROR_ARGUMENT, "path is null");
    fails(tw_open("mlp", 0, NULL, NULL), TW_ERROR_ARGUMENT, "out is null");
    fails(tw_open("mlp", 64, NULL, &model), TW_ERROR_ARGUMENT, "flags");
    fails(tw_open_memory(NULL, 1, 0, NULL, &model), TW_ERROR_ARGUMENT, "data is null");
    fails(tw_model_find(NULL, "x", &other), TW_ERROR_ARGUMENT, "model is null");
    fails(tw_model_get(NULL, 0, &other), TW_ERROR_ARGUMENT, "model is null");
    fails(tw_model_check_work(NULL), TW_ERROR_ARGUMENT, "model is null");
    fails(tw_options_set_limit(NULL, "rank", 1), TW_ERROR_ARGUMENT, "options is null");
    fails(tw_tensor_copy(tensor, NULL, 12), TW_ERROR_ARGUMENT, "buffer is null");
    fails(tw_tensor_borrow(tensor, &data, NULL), TW_ERROR_ARGUMENT, "len is null");
    fails(tw_tensor_string(NULL, 0, &data, &len), TW_ERROR_ARGUMENT, "tensor is null");
    fails(tw_tensor_to_dlpack(NULL, false, &managed), TW_ERROR_ARGUMENT, "tensor is null");
    assert(!tw_model_count(NULL) && !*tw_tensor_name(NULL) && !tw_tensor_shape(NULL));
    assert(!strcmp(tw_dtype_name(999), "unknown") && tw_dtype_size(TW_COMPLEX64) == 8);
    tw_tensor_free(tensor);
    tw_tensor_free(NULL);
    tw_model_free(NULL);
    tw_options_free(NULL);
}

static void files_and_options(void) {
    tw_model *model;
    tw_tensor *tensor;
    tw_options *options = tw_options_new();
    fails(tw_open("absent.onnx", 0, NULL, &model), TW_ERROR_IO, "absent.onnx");
    fails(tw_open("README.md", 0, NULL, &model), TW_ERROR_UNKNOWN_FORMAT, "text");
    fails(tw_open_memory(PROTO, 20, 0, NULL, &model), TW_ERROR_MALFORMED, "at byte");
    fails(tw_options_set_format(options, "gguf"), TW_ERROR_ARGUMENT, "gguf");
    fails(tw_options_set_limit(options, "speed", 1), TW_ERROR_ARGUMENT, "speed");
    assert(tw_options_set_limit(options, "work", 100) == TW_OK);
    assert(tw_open("tf/tensors/fill.pb", 0, options, &model) == TW_OK);
    fails(tw_model_check_work(model), TW_ERROR_LIMIT, "work");
    tw_model_free(model);
    assert(tw_options_set_format(options, "tf-predict-request") == TW_OK);
    assert(tw_open("tf/predict-request.pb", 0, options, &model) == TW_OK);
    tw_options_free(options);

    const void *data;
    size_t len;
    fails(tw_model_find(model, "querry", &tensor), TW_ERROR_NOT_FOUND, "query");
    assert(tw_model_find(model, "query", &tensor) == TW_OK);
    assert(tw_tensor_string(tensor, 0, &data, &len) == TW_OK && len == 9 && !memcmp(data, "red shoes", 9));
    fails(tw_tensor_string(tensor, 1, &data, &len), TW_ERROR_MISMATCH, "at 1");
    tw_tensor_free(tensor);
    tw_model_free(model);
}

/* The export has the transpose of the checkpoint's kernel. */
static void weights_and_dlpack(void) {
    tw_tensor *kernel = find("mlp", TW_OPEN_MAP | TW_OPEN_WEIGHTS | TW_OPEN_CHECKSUMS, "hidden/kernel");
    tw_tensor *exported = find("written/2/aligned.onnx", TW_OPEN_MAP, "fc1.weight");
    struct DLManagedTensorVersioned *copy, *view;
    assert(!strcmp(tw_tensor_name(kernel), "hidden/kernel"));
    assert(tw_tensor_to_dlpack(kernel, false, &copy) == TW_OK && tw_tensor_to_dlpack(exported, true, &view) == TW_OK);
    tw_tensor_free(kernel);
    tw_tensor_free(exported);
    assert(copy->major == 1 && copy->flags == 2 && view->flags == 1 && (uintptr_t)copy->data % 64 == 0);
    assert(copy->code == 2 && copy->bits == 32 && copy->ndim == 2 && copy->strides[0] == 32 && view->shape[0] == 32);
    for (int i = 0; i < 16 * 32; i++) assert(((float *)copy->data)[i] == ((float *)view->data)[i % 32 * 16 + i / 32]);
    copy->deleter(copy);
    view->deleter(view);
}

/* Reads a file, in which the caller may then change a byte. */
static size_t slurp(const char *path, char *bytes, size_t room) {
    FILE *file = fopen(path, "rb");
    size_t len = fread(bytes, 1, room, file);
    assert(len && len < room && !fclose(file));
    return len;
}

static void damage_is_refused_unless_checksums_are_off(void) {
    static char file[1 << 16];
    size_t size = slurp("tf/tensors.tfrecord", file, sizeof file), len;
    uint64_t first;
    memcpy(&first, file, 8);
    file[12 + first] ^= 1; /* The first record's checksum. */
    for (uint32_t flags = 0; flags <= TW_OPEN_NO_CHECKSUMS; flags += TW_OPEN_NO_CHECKSUMS) {
        tw_model *model;
        tw_tensor *tensor;
        const void *data;
        assert(tw_open_memory(file, size, flags, NULL, &model) == TW_OK && tw_model_get(model, 0, &tensor) == TW_OK);
        size_t bytes = tw_tensor_count(tensor) * tw_dtype_size(tw_tensor_dtype(tensor));
        void *buffer = malloc(bytes);
        struct DLManagedTensorVersioned *managed;
        tw_status wanted = flags ? TW_OK : TW_ERROR_CHECKSUM;
        fails(tw_tensor_borrow(tensor, &data, &len), wanted, flags ? "" : "tensor \"0\"");
        fails(tw_tensor_copy(tensor, buffer, bytes), wanted, "");
        fails(tw_tensor_to_dlpack(tensor, true, &managed), wanted, "");
        if (managed) managed->deleter(managed);
        free(buffer);
        tw_tensor_free(tensor);
        tw_model_free(model);
    }
    tw_model *model;
    fails(tw_open("mlp", TW_OPEN_CHECKSUMS | TW_OPEN_NO_CHECKSUMS, NULL, &model), TW_ERROR_ARGUMENT, "contradict");
}

/* A million times 2^20, which is too much for float16. It is written in several chunks. */
static void overflow_is_refused_unless_loss_is_allowed(void) {
    static const char FILL[] = "\x08\x01\x12\x06\x12\x04\x08\xc0\x84\x3d\x2d\0\0\x80\x49";
    enum { COUNT = 1000000 };
    for (uint32_t flags = 0; flags <= TW_OPEN_ALLOW_LOSS; flags += TW_OPEN_ALLOW_LOSS) {
        tw_model *model;
        tw_tensor *tensor;
        uint16_t *halves = (uint16_t *)malloc(2 * COUNT);
        assert(tw_open_memory(FILL, sizeof FILL - 1, flags, NULL, &model) == TW_OK && tw_model_get(model, 0, &tensor) == TW_OK);
        tw_status status = tw_tensor_convert(tensor, TW_FLOAT16, halves, COUNT);
        if (!flags) fails(status, TW_ERROR_MISMATCH, "TW_OPEN_ALLOW_LOSS");
        for (int i = 0; flags && i < COUNT; i++) assert(status == TW_OK && halves[i] == 0x7c00);
        free(halves);
        tw_tensor_free(tensor);
        tw_model_free(model);
    }
}

static void each_dtype_has_the_name_of_its_constant(void) {
    FILE *header = fopen("../bindings/c/include/tensorwire.h", "r");
    char line[200], name[32];
    unsigned number, count = 0;
    while (fgets(line, sizeof line, header)) {
        if (sscanf(line, "#define TW_%31s %u", name, &number) != 2 || strstr(name, "OPEN_")) continue;
        for (char *letter = name; *letter; letter++) *letter = (char)tolower(*letter);
        assert(number == count++ && !strcmp(tw_dtype_name(number), name));
    }
    assert(!fclose(header) && count > TW_RESOURCE && !strcmp(tw_dtype_name(count), "unknown"));
}

static void *borrow(void *tensor) {
    const void *data;
    size_t len;
    assert(!*tw_last_error() && tw_tensor_borrow((tw_tensor *)tensor, &data, &len) == TW_OK);
    return (void *)data;
}

static void threads_share_a_tensor(void) {
    tw_tensor *tensor = find("mlp", 0, "hidden/kernel");
    pthread_t threads[4];
    void *found[4];
    for (int i = 0; i < 4; i++) assert(!pthread_create(&threads[i], NULL, borrow, tensor));
    for (int i = 0; i < 4; i++) assert(!pthread_join(threads[i], &found[i]) && found[i] == found[0]);
    tw_tensor_free(tensor);
}

static bool count_calls(void *calls, uint64_t done, uint64_t total) {
    assert(done <= total && total == 32 * 16 * 4 + 32 * 2);
    return ++*(int *)calls > 0;
}

static void *loads_on_threads(void *unused) {
    tw_tensor *kernel = find("mlp", 0, "hidden/kernel"), *bias = find("mlp.onnx", 0, "fc1.bias");
    float floats[32 * 16], wanted[32 * 16];
    uint16_t halves[32], wanted_halves[32];
    tw_load_item items[2] = {{kernel, TW_UNKNOWN, floats, sizeof floats}, {bias, TW_FLOAT16, halves, sizeof halves}};
    int calls = 0;
    assert(tw_load(items, 2, 2, count_calls, &calls) == TW_OK && calls == 2);
    assert(tw_tensor_copy(kernel, wanted, sizeof wanted) == TW_OK && !memcmp(floats, wanted, sizeof wanted));
    assert(tw_tensor_convert(bias, TW_FLOAT16, wanted_halves, 32) == TW_OK);
    assert(!memcmp(halves, wanted_halves, sizeof halves));
    assert(tw_load(items, 2, 0, NULL, NULL) == TW_OK && tw_load(NULL, 0, 0, NULL, NULL) == TW_OK);

    calls = -9;
    fails(tw_load(items, 2, 1, count_calls, &calls), TW_ERROR_CANCELLED, "cancel");
    assert(calls == -8);
    fails(tw_load(NULL, 1, 0, NULL, NULL), TW_ERROR_ARGUMENT, "items is null");
    /* A misfit is found before the first write. */
    floats[0] = 7;
    items[1].len -= 2;
    fails(tw_load(items, 2, 0, NULL, NULL), TW_ERROR_MISMATCH, "fc1.bias");
    items[1].buffer = floats + 8;
    fails(tw_load(items, 2, 0, NULL, NULL), TW_ERROR_ARGUMENT, "overlap");
    assert(floats[0] == 7);
    tw_tensor_free(kernel);
    tw_tensor_free(bias);
    return unused;
}

static void a_stub_names_its_folder(void) {
    tw_model *model;
    tw_stub *stub;
    const void *data;
    size_t len;
    assert(tw_open("mlp.onnx", 0, NULL, &model) == TW_OK && tw_model_onnx_stub(model, &stub) == TW_OK);
    tw_model_free(model);
    assert(tw_stub_folder(stub)[0] == '/' && strstr(tw_stub_folder(stub), "testdata"));
    assert(tw_stub_check_files(stub) == TW_OK && tw_stub_bytes(stub, &data, &len) == TW_OK);
    assert(tw_open_memory(data, len, 0, NULL, &model) == TW_OK && !strcmp(tw_model_format(model), "onnx"));
    tw_stub *none;
    fails(tw_model_onnx_stub(model, &none), TW_ERROR_UNSUPPORTED, "plain file on disk");
    tw_model_free(model);
    tw_stub_free(stub);
}

int main(void) {
    /* Rust's runtime would keep a handle for the main thread, which valgrind reports. */
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, loads_on_threads, NULL) && !pthread_join(thread, NULL));
    a_stub_names_its_folder();
    values_in_memory();
    null_is_refused();
    files_and_options();
    weights_and_dlpack();
    damage_is_refused_unless_checksums_are_off();
    overflow_is_refused_unless_loss_is_allowed();
    each_dtype_has_the_name_of_its_constant();
    threads_share_a_tensor();
    printf("tensorwire %s: every call passed\n", tw_version());
    return 0;
}
