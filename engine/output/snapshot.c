#include "output/snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

// The kernel grants more than it has, and the last snapshot lasts until the next is whole.
static const double HOST_SHARE = 1.0 / 3;

bool snapshot_fits(double bytes)
{
    return bytes <= HOST_SHARE * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

Snapshot *snapshot_new(SnapshotPlace place)
{
    Snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (snapshot)
        snapshot->place = place;
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    FOR_EACH(array, snapshot->arrays)
        free(array->values);
    arena_free(&snapshot->arena);
    free(snapshot);
}

size_t saved_bytes(const SavedArray *array)
{
    return (size_t)array->lines * (size_t)array->width * (size_t)array->value_bytes;
}

void *snapshot_add_array(Snapshot *snapshot, SavedArray array)
{
    array.name = arena_printf(&snapshot->arena, "%s", array.name);
    double bytes = (double)saved_bytes(&array);
    FOR_EACH(other, snapshot->arrays)
        bytes += (double)saved_bytes(other);
    array.values = snapshot_fits(bytes) ? calloc(saved_bytes(&array) + 1, 1) : NULL;
    snapshot->is_spoilt |= !array.values;
    PUSH(&snapshot->arena, snapshot->arrays, array);
    return array.values;
}

void *snapshot_add(Snapshot *snapshot, const char *name, size_t lines, size_t value_bytes, int64_t unit)
{
    return snapshot_add_array(snapshot, (SavedArray){name, (int64_t)lines, snapshot->place.count / unit,
                                                     (int64_t)value_bytes, unit, snapshot->place.first});
}

const SavedArray *snapshot_find(const Snapshot *snapshot, const char *name, size_t lines, size_t value_bytes)
{
    FOR_EACH(array, snapshot->arrays)
        if (same_text(array->name, name) && array->lines == (int64_t)lines &&
            array->value_bytes == (int64_t)value_bytes)
            return array;
    return NULL;
}

static void copy_lines(const SavedArray *from, const SavedArray *to)
{
    int64_t skipped = to->unit ? (to->first - from->first) / to->unit : 0;
    char *next = to->values;
    for (int64_t line = 0; line < to->lines; line++) {
        for (int64_t at = 0, length = 0; at < to->width; at += length, next += length * to->value_bytes) {
            int64_t source = ((skipped + at) % from->width + from->width) % from->width;
            length = MIN(to->width - at, from->width - source);
            memcpy(next, (const char *)from->values + (line * from->width + source) * to->value_bytes,
                   (size_t)(length * to->value_bytes));
        }
    }
}

Snapshot *snapshot_cut(const Snapshot *whole, int64_t first, int64_t count)
{
    SnapshotPlace place = whole->place;
    place.first = first;
    place.count = count;
    Snapshot *cut = snapshot_new(place);
    for (size_t i = 0; cut && i < whole->arrays.count; i++) {
        SavedArray array = whole->arrays.items[i];
        array.width = array.unit ? count / array.unit : array.width;
        array.first = array.unit ? first : array.first;
        array.values = snapshot_add_array(cut, array);
        if (!array.values) {
            snapshot_free(cut);
            return NULL;
        }
        copy_lines(&whole->arrays.items[i], &array);
    }
    return cut;
}
