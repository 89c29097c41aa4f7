// Writes Batches as CSV. A failed write shows in the stream's error flag.
#pragma once

#include "output/batch.h"

#include <stdio.h>

// The batch that starts at row 0 brings the header.
void csv_write_batch(FILE *file, const Batch *batch);
// One cell of the user's own text, which a spreadsheet will not take for a formula.
void csv_write_text(FILE *file, const char *text);
