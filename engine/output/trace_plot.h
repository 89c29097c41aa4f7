// The plot of traces against time. It gathers its points as the batches pass, so it never holds a whole recording.
#pragma once

#include "output/batch.h"
#include "output/folder.h"

typedef struct TracePlot TracePlot;

typedef const char *ElementLabeller(Arena *arena, const void *context, int64_t element);

TracePlot *trace_plot_new(Arena *arena, int64_t rows);
// The batch's first column is time.
void trace_plot_add(TracePlot *plot, const Batch *batch);
// Writes traces.gp and the points that it reads, traces.bin.
bool trace_plot_write(TracePlot *plot, ResultFolder *folder, const char *title, ElementLabeller *label,
                      const void *context);
