/* Prints the name and the sum of each real-valued tensor: sum PATH */

#include <stdio.h>
#include <stdlib.h>

#include "tensorwire.h"

/* The elements that are held at a time. */
#define CHUNK ((uint64_t)1 << 24)

/* Adds up a tensor of any size, by halving it until a part fits. */
static tw_status add(const tw_tensor *tensor, double *buffer, double *sum) {
    uint64_t count = tw_tensor_count(tensor);
    tw_status status = TW_OK;
    if (count <= CHUNK) {
        status = tw_tensor_convert(tensor, TW_FLOAT64, buffer, (size_t)count);
        for (uint64_t i = 0; status == TW_OK && i < count; i++) *sum += buffer[i];
        return status;
    }
    size_t axis = 0;
    while (tw_tensor_shape(tensor)[axis] == 1) axis++;
    uint64_t size = tw_tensor_shape(tensor)[axis], cuts[] = {0, size / 2, size};
    for (int half = 0; status == TW_OK && half < 2; half++) {
        tw_tensor *part;
        status = tw_tensor_narrow(tensor, axis, cuts[half], cuts[half + 1], &part);
        if (status == TW_OK) status = add(part, buffer, sum);
        tw_tensor_free(part);
    }
    return status;
}

/* A name is text from the file, and must not steer the terminal. */
static void print_name(const char *name) {
    for (; *name; name++) {
        unsigned char c = (unsigned char)name[0], next = (unsigned char)name[1];
        putchar(c < 0x20 || c == 0x7f || (c == 0xc2 && next < 0xa0) ? '?' : c);
    }
}

int main(int argc, char **argv) {
    double *buffer = argc == 2 ? (double *)malloc(CHUNK * sizeof *buffer) : NULL;
    if (!buffer) {
        fputs(argc == 2 ? "out of memory\n" : "usage: sum PATH\n", stderr);
        return 2;
    }
    tw_model *model;
    tw_status status = tw_open(argv[1], TW_OPEN_CHECKSUMS, NULL, &model);
    /* A few bytes can declare more elements than anyone could add up. */
    if (status == TW_OK) status = tw_model_check_work(model);
    for (size_t i = 0; status == TW_OK && i < tw_model_count(model); i++) {
        tw_tensor *tensor;
        status = tw_model_get(model, i, &tensor);
        tw_dtype dtype = tw_tensor_dtype(tensor);
        /* A damaged tensor may have no dtype, and reading it then says why. */
        if (status == TW_OK && (tw_dtype_is_real(dtype) || dtype == TW_UNKNOWN)) {
            double sum = 0;
            status = add(tensor, buffer, &sum);
            if (status == TW_OK) {
                print_name(tw_tensor_name(tensor));
                printf("\t%.17g\n", sum);
            }
        }
        tw_tensor_free(tensor);
    }
    if (status != TW_OK) fprintf(stderr, "error: %s\n", tw_last_error());
    tw_model_free(model);
    free(buffer);
    return status == TW_OK ? 0 : 1;
}
