#include "run/upload.h"

#include "plan/footprint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

size_t slots_bytes(const DeviceSlots *slots, SlotKind kind, int64_t elements)
{
    return slots->part.population->slots[kind].count * slot_bytes(kind, slots->experiment->precision) *
           (size_t)elements;
}

static void upload_chunk(const DeviceSlots *slots, int64_t first, SlotLayout chunk, SlotKind first_kind,
                         void *arrays[SLOT_KINDS])
{
    for (SlotKind kind = first_kind; kind < SLOT_KINDS; kind++) {
        size_t count = slots->part.population->slots[kind].count;
        size_t bytes = slot_bytes(kind, slots->experiment->precision);
        for (size_t slot = 0, group = 1; slot < count; slot += group) {
            group = chunk.stride == slots->layout.stride ? count : slots_interleaved(chunk, kind, slot, count);
            device_write(slots->device, slots->buffers[kind],
                         (slot * (size_t)slots->layout.stride + (size_t)first * group) * bytes,
                         group * (size_t)chunk.stride * bytes,
                         (char *)arrays[kind] + slot * (size_t)chunk.stride * bytes);
        }
    }
}

// A network's places belong to one population after another, each padded with its last cell.
static bool fill_members(const Plan *plan, const Tape *tapes, int64_t first, SlotLayout chunk, void *arrays[SLOT_KINDS])
{
    const Experiment *experiment = plan->experiment;
    int64_t places = experiment->populations.items[0].count;
    for (int64_t at = 0, length = 0; at < chunk.stride; at += length) {
        size_t kind = population_at(experiment, (first + at) % places);
        const Population *member = &experiment->populations.items[kind];
        int64_t index = (first + at) % places - member->first_place;
        int64_t cell = MIN(index, member->count - 1);
        length = MIN(divide_rounding_up(member->count, PLACE_BLOCK) * PLACE_BLOCK - index, chunk.stride - at);
        Part part = {&plan->populations.items[kind], (first + at) / places * member->count + cell,
                     member->count - cell};
        if (!fill_initial(experiment, &tapes[kind], part, chunk, at, length, arrays))
            return false;
    }
    return true;
}

static bool fill_held(const DeviceSlots *slots, Share share, const Tape *tape, int64_t first, SlotLayout chunk,
                      void *arrays[SLOT_KINDS])
{
    Part part = slots->part;
    for (int64_t at = 0, length = 0; at < chunk.stride; at += length) {
        int64_t place = MIN(first + at, share.held - 1);
        int64_t element = ((share.held_first + place) % part.count + part.count) % part.count;
        int64_t left = MIN(part.count - element, share.held - place);
        length = place + left < share.held ? MIN(left, chunk.stride - at) : chunk.stride - at;
        if (!fill_initial(slots->experiment, tape, (Part){part.population, part.first + element, left}, chunk, at,
                          length, arrays))
            return false;
    }
    return true;
}

// In chunks, so that the host never holds the whole state.
bool upload_slots(const Plan *plan, const DeviceSlots *slots, Share share, SlotKind first_kind)
{
    Arena scratch = {0};
    int64_t stride = slots->layout.stride;
    size_t element_bytes = 1;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        element_bytes += slots_bytes(slots, kind, 1);
    int64_t most = MIN(stride, (int64_t)(UPLOAD_BYTES / element_bytes) + 1);
    void *arrays[SLOT_KINDS];
    bool filled = true;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
        arrays[kind] = malloc(slots_bytes(slots, kind, most) + 1);
        filled &= arrays[kind] != NULL;
    }
    Tape *tapes = NEW_ARRAY(&scratch, Tape, plan->populations.count);
    for (size_t i = 0; i < plan->populations.count; i++)
        tapes[i] = initial_tape(&scratch, &plan->populations.items[i]);
    for (int64_t first = 0; filled && first < stride && device_ok(slots->device); first += most) {
        SlotLayout chunk = {slots->layout.packed, MIN(most, stride - first)};
        filled = plan->network ? fill_members(plan, tapes, slots->part.first + first, chunk, arrays)
                               : fill_held(slots, share, tapes, first, chunk, arrays);
        upload_chunk(slots, first, chunk, first_kind, arrays);
    }
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        free(arrays[kind]);
    arena_free(&scratch);
    return filled;
}

bool upload_numbers(Device *device, Buffer *buffer, size_t first, const double *numbers, size_t count,
                    Precision precision)
{
    float *rounded = precision == PRECISION_SINGLE ? calloc(count + 1, sizeof *rounded) : NULL;
    if (precision == PRECISION_SINGLE && !rounded)
        return false;
    for (size_t i = 0; rounded && i < count; i++)
        rounded[i] = (float)numbers[i];
    device_write(device, buffer, first * precision_bytes(precision), count * precision_bytes(precision),
                 rounded ? (const void *)rounded : numbers);
    free(rounded);
    return true;
}

// Between one slot's line and its places among those that lie interleaved.
static void copy_values(char *to, size_t to_step, const char *from, size_t from_step, size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++, to += to_step * bytes, from += from_step * bytes) {
        if (bytes == sizeof(float))
            memcpy(to, from, sizeof(float));
        else
            memcpy(to, from, sizeof(double));
    }
}

static void move_states(const DeviceSlots *slots, size_t lines, size_t first, size_t count, char *host, size_t pitch,
                        bool writes)
{
    size_t all = slots->part.population->slots[SLOT_STATE].count;
    size_t bytes = precision_bytes(slots->experiment->precision);
    size_t most = MIN(count, UPLOAD_BYTES / 4 / bytes);
    Buffer *buffer = slots->buffers[SLOT_STATE];
    Arena scratch = {0};
    char *staged = arena_alloc(&scratch, most * slots_interleaved(slots->layout, SLOT_STATE, 0, all), bytes);
    for (size_t slot = 0, group = 1; slot < lines; slot += group) {
        group = slots_interleaved(slots->layout, SLOT_STATE, slot, all);
        for (size_t at = 0; at < count; at += most) {
            size_t length = MIN(most, count - at);
            size_t offset = slot_place(slots->layout, SLOT_STATE, slot, all, first + at) * bytes;
            char *line = host + slot * pitch + at * bytes;
            for (size_t i = 0; writes && group > 1 && i < group; i++)
                copy_values(staged + i * bytes, group, line + i * pitch, 1, length, bytes);
            if (writes)
                device_write(slots->device, buffer, offset, length * group * bytes, group > 1 ? staged : line);
            else
                device_read(slots->device, buffer, offset, length * group * bytes, group > 1 ? staged : line);
            for (size_t i = 0; !writes && group > 1 && i < MIN(group, lines - slot); i++)
                copy_values(line + i * pitch, 1, staged + i * bytes, group, length, bytes);
        }
    }
    arena_free(&scratch);
}

void write_states(const DeviceSlots *slots, int64_t first, int64_t count, const void *from, size_t pitch)
{
    move_states(slots, slots->part.population->slots[SLOT_STATE].count, (size_t)first, (size_t)count, (char *)from,
                pitch, true);
}

void read_states(const DeviceSlots *slots, size_t lines, int64_t first, int64_t count, void *to, size_t pitch)
{
    move_states(slots, lines, (size_t)first, (size_t)count, to, pitch, false);
}

double state_on_device(const DeviceSlots *slots, size_t slot, size_t element)
{
    Precision precision = slots->experiment->precision;
    size_t place =
        slot_place(slots->layout, SLOT_STATE, slot, slots->part.population->slots[SLOT_STATE].count, element);
    Scalar value = {0};
    device_read(slots->device, slots->buffers[SLOT_STATE], place * precision_bytes(precision),
                precision_bytes(precision), &value);
    return precision == PRECISION_SINGLE ? value.single : value.wide;
}

Scalar scalar_of(const Experiment *experiment, double value)
{
    return experiment->precision == PRECISION_SINGLE ? (Scalar){.single = (float)value} : (Scalar){.wide = value};
}

void split_time(const Experiment *experiment, double time, Scalar parts[2])
{
    double duration = experiment->duration;
    bool single = experiment->precision == PRECISION_SINGLE;
    time = single && (time == duration || time > (float)duration) && isfinite(time) ? (float)duration : time;
    parts[0] = scalar_of(experiment, time);
    parts[1] = scalar_of(experiment, single && isfinite(time) ? time - (float)time : 0);
}
