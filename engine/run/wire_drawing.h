// Draws large projections on a device, by kernels/wiring.cl, with the same bits as the host would give them.
// It takes those that have only rows, and whose connections nobody reads. Private to the wires.
#pragma once

#include "run/wire_layout.h"

// Start it as `{device}`. It compiles when it first counts.
typedef struct {
    Device *device;
    size_t most_values;
    Kernel *count_pairs;
    Kernel *draw_rows;
    Buffer *job;
    Buffer *lengths;
    Buffer *kept;
    Buffer *taken;
    Buffer *tallies;
} Drawer;

// Judged by its first instance: how many rows a launch should take, or 0 if the projection is for the host.
int64_t rows_to_launch(Layout *layout);
// Counts and surveys the instance's synapses, lays its rows and gives it its `drawing`.
// False leaves it to the host, as every mistake in the wiring does.
bool count_on_device(Drawer *drawer, Arena *arena, Layout *layout, int64_t rows_at_once, double most, Survey *survey);
void write_on_device(Drawer *drawer, const RowDrawing *drawing, Buffer *wires, double scale);
void drawer_free(Drawer *drawer);
