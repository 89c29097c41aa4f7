#include "output/hdf5.h"

#include "base/text.h"
#include "output/hdf5_basics.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1,
    CHUNK_ROWS = 1 << 13,
    CHUNK_VALUES = 1 << 17,
    METADATA_BYTES = 1 << 20,
    CHUNK_INDEX_BYTES = 256,
    LABEL_BYTES = 1 << 15,
    MAX_RANK = 5
};

// One that may grow, or end early, lies in chunks and is extended as its rows come.
typedef struct {
    hid_t id;
    int rank;
    int time_axis;
    bool grows;
    hsize_t size[MAX_RANK];
    hsize_t chunk[MAX_RANK];
} Dataset;

typedef struct {
    const char *title;
    LIST(Dataset) datasets;
} Group;

struct Hdf5File {
    Arena *arena;
    hid_t id;
    int descriptor;
    off_t reserved;
    LIST(Group) groups;
    bool has_groups;
    bool has_seal;
    bool failed;
    int error;
};

static hid_t checked(Hdf5File *file, hid_t result)
{
    if (result < 0 && !file->failed) {
        file->failed = true;
        file->error = errno ? errno : EIO;
    }
    return result;
}

// HDF5 cannot close a file that it has failed to write, so the disk is asked for the room first.
static bool reserve(Hdf5File *file, double bytes)
{
    int error = file->failed ? 0 : posix_fallocate(file->descriptor, file->reserved, (off_t)bytes + 1);
    file->reserved += (off_t)bytes;
    errno = error;
    checked(file, error ? -1 : 0);
    return !file->failed;
}

static void add_attribute(Hdf5File *file, hid_t owner, const char *name, hid_t type, const void *values, hsize_t count)
{
    checked(file, write_attribute(owner, name, type, count, values) ? 0 : -1);
}

static hid_t text_type(size_t bytes)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, bytes);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void write_text_attribute(Hdf5File *file, hid_t owner, const char *name, const char *text)
{
    hid_t type = text_type(H5T_VARIABLE);
    add_attribute(file, owner, name, type, &text, 1);
    H5Tclose(type);
}

static bool finish_call(const Hdf5File *file)
{
    errno = file->error;
    return !file->failed;
}

Hdf5File *hdf5_create(Arena *arena, const char *path, bool has_groups)
{
    Hdf5File *file = NEW(arena, Hdf5File);
    file->arena = arena;
    file->has_groups = has_groups;
    H5E_BEGIN_TRY
    {
        file->id = checked(file, create_hdf5(path));
        file->descriptor = (int)checked(file, file->failed ? -1 : open(path, O_RDWR | O_CLOEXEC));
        if (reserve(file, METADATA_BYTES)) {
            add_attribute(file, file->id, "format_version", H5T_NATIVE_INT, &(int){FORMAT_VERSION}, 1);
            write_text_attribute(file, file->id, "simrun_version", SIMRUN_VERSION);
        }
    }
    H5E_END_TRY
    if (file->failed)
        hdf5_close(file);
    return finish_call(file) ? file : NULL;
}

static size_t label_bytes(const Column *column)
{
    size_t bytes = 1;
    for (const char *const *label = column->labels; *label; label++)
        bytes = MAX(bytes, strlen(*label) + 1);
    return bytes;
}

static hid_t memory_type(const Column *column)
{
    return column->labels ? text_type(label_bytes(column))
                          : H5Tcopy(column->precision == PRECISION_SINGLE ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
}

// The numbers of the elements, or copies, that a table's columns are of.
static void write_numbers(Hdf5File *file, const Column *column)
{
    const char *name = column->of_copies ? "copies"
                       : column->owner   ? arena_printf(file->arena, "elements.%s", column->owner)
                                         : "elements";
    if (H5Lexists(file->id, name, H5P_DEFAULT) > 0 || !reserve(file, (double)column->width * sizeof(int64_t)))
        return;
    hid_t space = H5Screate_simple(1, &(hsize_t){column->width}, NULL);
    hid_t layout = untimed(H5P_DATASET_CREATE);
    hid_t dataset =
        checked(file, H5Dcreate2(file->id, name, H5T_NATIVE_INT64, space, H5P_DEFAULT, layout, H5P_DEFAULT));
    checked(file, H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, column->elements));
    H5Dclose(dataset);
    H5Pclose(layout);
    H5Sclose(space);
}

static Dataset shape_of(const Batch *batch, const Column *column)
{
    const Field *field = batch->field;
    hsize_t rows = batch->all_rows ? (hsize_t)batch->all_rows : CHUNK_ROWS;
    Dataset dataset = {.rank = column->elements ? 2 : 1, .size = {rows, column->width}};
    if (field && column != batch->columns.items)
        dataset = (Dataset){.rank = MAX_RANK,
                            .time_axis = 1,
                            .size = {field->all_copies, rows, field->size[2], field->size[1], field->size[0]}};
    dataset.grows = !batch->all_rows || batch->may_end_early;
    // Chunks divide each axis evenly, since the last takes its whole room in the file.
    for (int64_t axis = dataset.rank - 1, room = CHUNK_VALUES; axis >= 0; axis--) {
        int64_t size = (int64_t)dataset.size[axis];
        dataset.chunk[axis] = (hsize_t)divide_rounding_up(size, divide_rounding_up(size, room));
        room /= (int64_t)dataset.chunk[axis];
    }
    dataset.size[dataset.time_axis] = dataset.grows ? 0 : rows;
    return dataset;
}

static double room_for(const Dataset *dataset, size_t value_bytes)
{
    double pieces = 1;
    double values = 1;
    for (int axis = 0; axis < dataset->rank; axis++) {
        pieces *= dataset->grows ? ceil((double)dataset->size[axis] / (double)dataset->chunk[axis]) : 1;
        values *= (double)(dataset->grows ? dataset->chunk : dataset->size)[axis];
    }
    return pieces * (values * (double)value_bytes + CHUNK_INDEX_BYTES);
}

static void write_axes(Hdf5File *file, hid_t owner, const char *name, const double values[3])
{
    hid_t type = H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, &(hsize_t){3});
    add_attribute(file, owner, name, type, (double[]){values[2], values[1], values[0]}, 1);
    H5Tclose(type);
}

static Dataset create_dataset(Hdf5File *file, hid_t group, const Batch *batch, const Column *column)
{
    Dataset dataset = shape_of(batch, column);
    hsize_t most[MAX_RANK];
    memcpy(most, dataset.size, sizeof most);
    most[dataset.time_axis] = batch->all_rows ? (hsize_t)batch->all_rows : H5S_UNLIMITED;
    hid_t space = H5Screate_simple(dataset.rank, dataset.size, most);
    hid_t layout = untimed(H5P_DATASET_CREATE);
    // A copy that failed early leaves the rest of its frames unwritten.
    if (dataset.time_axis)
        H5Pset_fill_value(layout, H5T_NATIVE_DOUBLE, &(double){NAN});
    else
        H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
    if (dataset.grows)
        H5Pset_chunk(layout, dataset.rank, dataset.chunk);
    hid_t type = column->is_whole ? H5Tcopy(H5T_NATIVE_INT64) : memory_type(column);
    reserve(file, room_for(&dataset, H5Tget_size(type)) + 8192 +
                      (double)(strlen(column->name) + (column->unit ? strlen(column->unit) : 0)));
    dataset.id = file->failed
                     ? -1
                     : checked(file, H5Dcreate2(group, column->name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT));
    if (column->unit && !file->failed)
        write_text_attribute(file, dataset.id, "units", column->unit);
    if (column->elements && !file->failed)
        write_numbers(file, column);
    if (dataset.time_axis && !file->failed)
        write_axes(file, dataset.id, "spacing", batch->field->spacing);
    H5Tclose(type);
    H5Pclose(layout);
    H5Sclose(space);
    return dataset;
}

static const Group *group_for(Hdf5File *file, const Batch *batch)
{
    Group made = {table_title(file->arena, batch->table, batch->subject)};
    FOR_EACH(known, file->groups)
        if (same_text(known->title, made.title))
            return known;
    hid_t order = untimed(H5P_GROUP_CREATE);
    H5Pset_link_creation_order(order, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    hid_t group = checked(file, file->has_groups ? H5Gcreate2(file->id, made.title, H5P_DEFAULT, order, H5P_DEFAULT)
                                                 : H5Gopen2(file->id, "/", H5P_DEFAULT));
    FOR_EACH(column, batch->columns)
        PUSH(file->arena, made.datasets, create_dataset(file, group, batch, column));
    H5Gclose(group);
    H5Pclose(order);
    PUSH(file->arena, file->groups, made);
    return &file->groups.items[file->groups.count - 1];
}

static void extend_to(Hdf5File *file, Dataset *dataset, hsize_t rows, size_t value_bytes)
{
    double before = room_for(dataset, value_bytes);
    if (!dataset->grows || rows <= dataset->size[dataset->time_axis])
        return;
    dataset->size[dataset->time_axis] = rows;
    if (reserve(file, room_for(dataset, value_bytes) - before))
        checked(file, H5Dset_extent(dataset->id, dataset->size));
}

// HDF5 is slow to pick short runs out of a wider row, so those are gathered first.
static const void *side_by_side(Arena *scratch, const Column *column, size_t rows, size_t bytes)
{
    if (!column->labels && column->row_stride == column->width)
        return column->values;
    size_t row_bytes = column->width * bytes;
    char *gathered = arena_alloc(scratch, rows, row_bytes);
    for (size_t row = 0; row < rows; row++) {
        if (column->labels)
            strncpy(gathered + row * bytes, column->labels[(size_t)column_value(column, (int64_t)row, 0)], bytes);
        else
            memcpy(gathered + row * row_bytes, (const char *)column->values + row * column->row_stride * bytes,
                   row_bytes);
    }
    return gathered;
}

static void move_column(Hdf5File *file, Dataset *dataset, const Batch *batch, const Column *column, bool reads)
{
    enum { SLICE_BYTES = 1 << 20 };
    hid_t type = memory_type(column);
    size_t bytes = H5Tget_size(type);
    extend_to(file, dataset, (hsize_t)batch->first_row + (hsize_t)batch->rows, bytes);
    hid_t place = H5Dget_space(dataset->id);
    int64_t slice_rows = (int64_t)MAX(1, SLICE_BYTES / (column->width * bytes));
    hsize_t start[MAX_RANK] = {0};
    hsize_t size[MAX_RANK];
    memcpy(size, dataset->size, sizeof size);
    if (dataset->time_axis) {
        start[0] = (hsize_t)batch->field->first_copy;
        size[0] = (hsize_t)batch->field->copies;
        slice_rows = size[0] > 1 ? 1 : slice_rows; // the file has copies before times, and a batch after them
    }
    for (int64_t row = 0; row < batch->rows && !file->failed; row += slice_rows) {
        Arena scratch = {0};
        hsize_t rows = size[dataset->time_axis] = (hsize_t)MIN(slice_rows, batch->rows - row);
        start[dataset->time_axis] = (hsize_t)batch->first_row + (hsize_t)row;
        Column slice = *column;
        slice.values =
            (const char *)column->values + (size_t)row * column->row_stride * precision_bytes(column->precision);
        slice.row_stride = rows == 1 ? slice.width : slice.row_stride;
        hid_t given = H5Screate_simple(dataset->rank, size, NULL);
        checked(file, H5Sselect_hyperslab(place, H5S_SELECT_SET, start, NULL, size, NULL));
        checked(file, reads ? H5Dread(dataset->id, type, given, place, H5P_DEFAULT, (void *)slice.values)
                            : H5Dwrite(dataset->id, type, given, place, H5P_DEFAULT,
                                       side_by_side(&scratch, &slice, rows, bytes)));
        H5Sclose(given);
        arena_free(&scratch);
    }
    H5Sclose(place);
    H5Tclose(type);
}

static bool move_batch(Hdf5File *file, const Batch *batch, bool reads)
{
    H5E_BEGIN_TRY
    {
        const Group *group = group_for(file, batch);
        for (size_t i = 0; i < group->datasets.count && !file->failed; i++)
            move_column(file, &group->datasets.items[i], batch, &batch->columns.items[i], reads);
    }
    H5E_END_TRY
    return finish_call(file);
}

bool hdf5_write_batch(Hdf5File *file, const Batch *batch)
{
    return move_batch(file, batch, false);
}

bool hdf5_read_batch(Hdf5File *file, const Batch *batch)
{
    return move_batch(file, batch, true);
}

static void label(Hdf5File *file, const char *title, const char *name, hid_t type, const void *value, size_t count)
{
    H5E_BEGIN_TRY
    {
        hid_t group = H5Gopen2(file->id, title, H5P_DEFAULT);
        if (group >= 0 && reserve(file, LABEL_BYTES))
            add_attribute(file, group, name, type, value, count);
        H5Gclose(group);
    }
    H5E_END_TRY
}

void hdf5_label_text(Hdf5File *file, const char *title, const char *name, const char *text)
{
    hid_t type = text_type(H5T_VARIABLE);
    label(file, title, name, type, &text, 1);
    H5Tclose(type);
}

void hdf5_label_number(Hdf5File *file, const char *title, const char *name, double number)
{
    label(file, title, name, H5T_NATIVE_DOUBLE, &number, 1);
}

void hdf5_label_wholes(Hdf5File *file, const char *title, const char *name, const int64_t *wholes, size_t count)
{
    label(file, title, name, H5T_NATIVE_INT64, wholes, count);
}

bool hdf5_close_sealed(Hdf5File *file)
{
    file->has_seal = true;
    return hdf5_close(file);
}

bool hdf5_close(Hdf5File *file)
{
    haddr_t end = 0;
    H5E_BEGIN_TRY
    {
        FOR_EACH(group, file->groups)
            FOR_EACH(dataset, group->datasets)
                checked(file, H5Dclose(dataset->id));
        checked(file, H5Fflush(file->id, H5F_SCOPE_LOCAL));
        checked(file, H5Fget_eoa(file->id, &end));
        checked(file, H5Fclose(file->id));
    }
    H5E_END_TRY
    if (file->descriptor >= 0) {
        checked(file, ftruncate(file->descriptor, (off_t)end));
        checked(file, !file->has_seal || file->failed || add_seal(file->descriptor) ? 0 : -1);
        checked(file, close(file->descriptor));
    }
    return finish_call(file);
}
