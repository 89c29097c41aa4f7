// The files of kernels/ and models/, which the build compiles into the library.
#pragma once

typedef struct {
    const char *name; // without folder or extension
    const char *text;
} EmbeddedFile;

// Each ends with a NULL name.
extern const EmbeddedFile embedded_kernels[];
extern const EmbeddedFile embedded_models[];

const char *embedded_text(const EmbeddedFile *files, const char *name);
