// The bundled models as a newcomer meets them: a line about each, and a first run file.
#pragma once

#include "base/diagnostics.h"

void describe_models(Text *out);
// `model` is a bundled name or a model file.
bool write_starter(Text *out, const char *model, Diagnostics *diagnostics);
