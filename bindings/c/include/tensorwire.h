/* tensorwire: reads tensors out of TensorFlow, ONNX, safetensors and NumPy files.
 *
 * Written by cbindgen; `bindings/c/check.sh --update` writes it again.
 *
 * Errors   A call that can fail returns a tw_status, and tw_last_error() then says why. A handle
 *          that it was to give is set to null. No call aborts on bad input.
 * Pointers Null is refused with TW_ERROR_ARGUMENT, unless a call says what it means; freeing null
 *          does nothing. Any other pointer must be valid, and text must end in a zero.
 * Threads  Any number of threads may use one model or tensor at once. Only freeing a handle, and
 *          changing options, must not overlap another use of the same handle.
 */

#ifndef TENSORWIRE_H
#define TENSORWIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Defined in dlpack.h. */
struct DLManagedTensorVersioned;

/**
 * Maps the files, so that borrowing copies nothing. Nobody may then write to them or truncate them
 * while the model or anything from it lives. All else is read by range, as it is without this.
 */
#define TW_OPEN_MAP 1

/**
 * Lists the weights as they were trained, in place of the entries that are stored.
 */
#define TW_OPEN_WEIGHTS 2

/**
 * Checks the checksum of each tensor before its values are handed out, as is the default.
 */
#define TW_OPEN_CHECKSUMS 4

/**
 * Does not check them: to rescue a damaged file, or because it has been verified already.
 */
#define TW_OPEN_NO_CHECKSUMS 8

/**
 * Lets `tw_tensor_convert` turn a finite value into infinity, which is otherwise an error.
 */
#define TW_OPEN_ALLOW_LOSS 16

/**
 * How a call ended. Later versions may add values.
 */
typedef enum tw_status {
  /**
   * It succeeded.
   */
  TW_OK = 0,
  /**
   * A pointer is null or misaligned, or a flag, a name or a number is not known.
   */
  TW_ERROR_ARGUMENT = 1,
  /**
   * The input breaks the rules of its format.
   */
  TW_ERROR_MALFORMED = 2,
  /**
   * Stored bytes do not match their checksum.
   */
  TW_ERROR_CHECKSUM = 3,
  /**
   * The input is in no format that is read, or its bytes do not tell which.
   */
  TW_ERROR_UNKNOWN_FORMAT = 4,
  /**
   * The input may be valid, but uses something that is not read.
   */
  TW_ERROR_UNSUPPORTED = 5,
  /**
   * The input is past a limit.
   */
  TW_ERROR_LIMIT = 6,
  /**
   * The dtype, length or range that was asked for does not fit the tensor, or a value overflows.
   */
  TW_ERROR_MISMATCH = 7,
  /**
   * The values cannot be borrowed; copy them.
   */
  TW_ERROR_NOT_CONTIGUOUS = 8,
  /**
   * No tensor has the name or the position.
   */
  TW_ERROR_NOT_FOUND = 9,
  /**
   * Several tensors have the name, or a folder has several models.
   */
  TW_ERROR_AMBIGUOUS = 10,
  /**
   * A file is outside the model's folder, or is no regular file.
   */
  TW_ERROR_FORBIDDEN = 11,
  /**
   * A file could not be opened or read.
   */
  TW_ERROR_IO = 12,
  /**
   * The allocator refused a request.
   */
  TW_ERROR_OUT_OF_MEMORY = 13,
  /**
   * A bug in tensorwire was caught.
   */
  TW_ERROR_INTERNAL = 14,
  /**
   * A progress function has stopped the load.
   */
  TW_ERROR_CANCELLED = 15,
} tw_status;

/**
 * An open model.
 */
typedef struct tw_model tw_model;

/**
 * A format and limits to open models with. Wherever it is taken, null stands for the defaults.
 */
typedef struct tw_options tw_options;

/**
 * A small copy of an ONNX model, whose large tensors stay in the user's files.
 */
typedef struct tw_stub tw_stub;

/**
 * A tensor of a model, or a part of one.
 */
typedef struct tw_tensor tw_tensor;

/**
 * The type of a tensor's elements: one of the constants below. Later versions may add more.
 */
typedef uint32_t tw_dtype;

/**
 * A tensor for `tw_load`, and the buffer that it goes into.
 */
typedef struct tw_load_item {
  /**
   * A tensor of any model, or a part of one.
   */
  const struct tw_tensor *tensor;
  /**
   * A dtype to convert to as `tw_tensor_convert` does, or `TW_UNKNOWN` to copy as
   * `tw_tensor_copy` does.
   */
  tw_dtype dtype;
  /**
   * It must overlap no other item's.
   */
  void *buffer;
  /**
   * The bytes of the buffer, which must be just enough.
   */
  size_t len;
} tw_load_item;

/**
 * Is told every few megabytes how many bytes are filled, and of how many. It returns whether to go
 * on. Any of the load's threads may call it, but only one at a time.
 */
typedef bool (*tw_progress)(void *context, uint64_t done, uint64_t total);

#define TW_UNKNOWN 0

#define TW_BOOL 1

#define TW_INT2 2

#define TW_INT4 3

#define TW_INT8 4

#define TW_INT16 5

#define TW_INT32 6

#define TW_INT64 7

#define TW_UINT2 8

#define TW_UINT4 9

#define TW_UINT8 10

#define TW_UINT16 11

#define TW_UINT32 12

#define TW_UINT64 13

#define TW_QINT8 14

#define TW_QINT16 15

#define TW_QINT32 16

#define TW_QUINT8 17

#define TW_QUINT16 18

#define TW_FLOAT4_E2M1FN 19

#define TW_FLOAT6_E2M3FN 20

#define TW_FLOAT6_E3M2FN 21

#define TW_FLOAT8_E4M3FN 22

#define TW_FLOAT8_E4M3FNUZ 23

#define TW_FLOAT8_E4M3B11FNUZ 24

#define TW_FLOAT8_E5M2 25

#define TW_FLOAT8_E5M2FNUZ 26

#define TW_FLOAT8_E8M0FNU 27

#define TW_FLOAT16 28

#define TW_BFLOAT16 29

#define TW_FLOAT32 30

#define TW_FLOAT64 31

#define TW_COMPLEX64 32

#define TW_COMPLEX128 33

#define TW_STRING 34

#define TW_VARIANT 35

#define TW_RESOURCE 36

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * NumPy's name for a dtype, such as "float32". It is never null, and lasts for good.
 */
const char *tw_dtype_name(tw_dtype dtype);

/**
 * The bytes of one element in `tw_tensor_copy`, or 0 if elements vary in size.
 */
size_t tw_dtype_size(tw_dtype dtype);

/**
 * Whether `tw_tensor_convert` takes it: bools, integers and floats.
 */
bool tw_dtype_is_real(tw_dtype dtype);

/**
 * Fills the buffers of `count` items on `threads` threads at most; 0 is one for each core. All have
 * ended when it returns. Small tensors that lie together take one read, and large ones are split.
 *
 * `progress` may be null. If it returns false, the load ends with `TW_ERROR_CANCELLED`. Every
 * item is checked before any buffer is written to. After a later error the buffers hold anything.
 */
enum tw_status tw_load(const struct tw_load_item *items,
                       size_t count,
                       size_t threads,
                       tw_progress progress,
                       void *context);

/**
 * Opens a file, a checkpoint's prefix, a folder or an archive. `flags` joins any `TW_OPEN_*`.
 */
enum tw_status tw_open(const char *path,
                       uint32_t flags,
                       const struct tw_options *options,
                       struct tw_model **out);

/**
 * Opens one file, or an archive, that is in memory. It is not copied: the `len` bytes must stay as
 * they are while the model or anything from it lives.
 */
enum tw_status tw_open_memory(const void *data,
                              size_t len,
                              uint32_t flags,
                              const struct tw_options *options,
                              struct tw_model **out);

/**
 * The name of its format, which lasts as long as the model; "" for null.
 */
const char *tw_model_format(const struct tw_model *model);

/**
 * How many tensors it has; 0 for null.
 */
size_t tw_model_count(const struct tw_model *model);

/**
 * The tensor at a position. No value is read yet.
 */
enum tw_status tw_model_get(const struct tw_model *model, size_t position, struct tw_tensor **out);

/**
 * The tensor with this name, or else with this human name. The error suggests near ones.
 */
enum tw_status tw_model_find(const struct tw_model *model,
                             const char *name,
                             struct tw_tensor **out);

/**
 * Frees a model. Its tensors stay usable, and keep its files open.
 */
void tw_model_free(struct tw_model *model);

/**
 * Gives `TW_ERROR_LIMIT` if reading every element of every tensor would pass the limit on work.
 * Call it before you go through a stranger's model. It reads no values.
 */
enum tw_status tw_model_check_work(const struct tw_model *model);

/**
 * The defaults.
 */
struct tw_options *tw_options_new(void);

/**
 * Reads the input as the format of this name, such as "onnx", in place of detecting it.
 */
enum tw_status tw_options_set_format(struct tw_options *options, const char *name);

/**
 * Sets the limit of this name: "depth", "rank", "memory", "expansion", "work", "files" or "slices".
 */
enum tw_status tw_options_set_limit(struct tw_options *options, const char *name, uint64_t value);

/**
 * Frees options. Models that were opened with them do not need them.
 */
void tw_options_free(struct tw_options *options);

/**
 * Why this thread's latest call failed: one line of UTF-8 with the file, the tensor and the
 * offset. It lasts until the thread's next failure, and is never null.
 */
const char *tw_last_error(void);

/**
 * The version of the library, such as "0.1.0".
 */
const char *tw_version(void);

/**
 * Makes a stub, from which onnxruntime reads the weights where they lie. It maps the files, so
 * nobody may write to them or truncate them while a session lives. The model must be on disk.
 */
enum tw_status tw_model_onnx_stub(const struct tw_model *model, struct tw_stub **out);

/**
 * Lends the serialized model for `CreateSessionFromArray`, for as long as the stub lives.
 */
enum tw_status tw_stub_bytes(const struct tw_stub *stub, const void **data, size_t *len);

/**
 * The value for the session entry "session.model_external_initializers_file_folder_path", which
 * lasts as long as the stub; "" for null.
 */
const char *tw_stub_folder(const struct tw_stub *stub);

/**
 * Gives `TW_ERROR_IO` if a file has been replaced since the model was opened. Call it once the
 * session exists, which then has the wrong weights.
 */
enum tw_status tw_stub_check_files(const struct tw_stub *stub);

/**
 * Frees a stub. A session that was made from it does not need it.
 */
void tw_stub_free(struct tw_stub *stub);

/**
 * Its name in UTF-8, up to any zero byte, which lasts as long as the tensor; "" for null. It is
 * text from the file, and need not be unique.
 */
const char *tw_tensor_name(const struct tw_tensor *tensor);

/**
 * The type of its elements; `TW_UNKNOWN` for null.
 */
tw_dtype tw_tensor_dtype(const struct tw_tensor *tensor);

/**
 * How many axes it has; 0 for a scalar, and for null.
 */
size_t tw_tensor_rank(const struct tw_tensor *tensor);

/**
 * The size of each axis, which lasts as long as the tensor; null if it has none.
 */
const uint64_t *tw_tensor_shape(const struct tw_tensor *tensor);

/**
 * How many elements it has; 0 for null. A small file can declare any number, so put a bound on
 * it before you allocate.
 */
uint64_t tw_tensor_count(const struct tw_tensor *tensor);

/**
 * The part from `start` up to `end` along one axis, as a new tensor. Reading it reads only that,
 * once any checksum of the whole has passed.
 */
enum tw_status tw_tensor_narrow(const struct tw_tensor *tensor,
                                size_t axis,
                                uint64_t start,
                                uint64_t end,
                                struct tw_tensor **out);

/**
 * Frees a tensor, and all that was borrowed from it.
 */
void tw_tensor_free(struct tw_tensor *tensor);

/**
 * Lends the bytes that `tw_tensor_copy` would give, for as long as the tensor lives. They are
 * read-only and **may have any alignment**, so read elements with `memcpy`. From a mapped model or
 * one in memory nothing is copied.
 *
 * A part, a computed weight, and values that are stored in another form give
 * `TW_ERROR_NOT_CONTIGUOUS`.
 */
enum tw_status tw_tensor_borrow(const struct tw_tensor *tensor, const void **data, size_t *len);

/**
 * Reads all elements into `len` bytes, which must be just enough: row-major and little-endian,
 * with a byte for each element that is narrower than one. After an error the buffer holds anything.
 */
enum tw_status tw_tensor_copy(const struct tw_tensor *tensor, void *buffer, size_t len);

/**
 * Reads all `count` elements of any real dtype as `TW_FLOAT16`, `TW_BFLOAT16`, `TW_FLOAT32` or
 * `TW_FLOAT64`, rounding to nearest. A finite value that would become infinite gives
 * `TW_ERROR_MISMATCH`, unless the model was opened with `TW_OPEN_ALLOW_LOSS`.
 */
enum tw_status tw_tensor_convert(const struct tw_tensor *tensor,
                                 tw_dtype dtype,
                                 void *buffer,
                                 size_t count);

/**
 * Lends one element of a string tensor, for as long as the tensor lives. It has no final zero.
 */
enum tw_status tw_tensor_string(const struct tw_tensor *tensor,
                                size_t position,
                                const void **data,
                                size_t *len);

/**
 * Exports it by DLPack 1.1. The result outlives the tensor and the model, until its deleter is called.
 *
 * With `may_borrow`, values that can be borrowed and are aligned for their elements are exported as
 * read-only. Otherwise it is a copy that starts on 64 bytes. Strings, and elements narrower than a
 * byte, give `TW_ERROR_MISMATCH`.
 */
enum tw_status tw_tensor_to_dlpack(const struct tw_tensor *tensor,
                                   bool may_borrow,
                                   struct DLManagedTensorVersioned **out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TENSORWIRE_H */
