#include "output/state_file.h"

#include "base/files.h"
#include "output/hdf5_basics.h"

#include <errno.h>
#include <string.h>

enum { NEWEST_VERSION = 1 };

static const char *const end_names[2] = {"from", "to"};
static const char *const end_counts[2] = {"sources", "targets"};

static void label_table(Hdf5File *file, const char *title, const SavedTable *table)
{
    if (table->kind == TABLE_STATE)
        hdf5_label_wholes(file, title, "count", &table->count, 1);
    if (table->size[0])
        hdf5_label_wholes(file, title, "size", table->size, COUNT_OF(table->size));
    for (int end = 0; table->kind == TABLE_SYNAPSES && end < 2; end++) {
        hdf5_label_text(file, title, end_names[end], table->ends[end].populations);
        hdf5_label_wholes(file, title, end_counts[end], &table->ends[end].count, 1);
    }
}

bool state_file_close(Arena *arena, Hdf5File *file, const SavedState *outline)
{
    hdf5_label_number(file, "/", "time", outline->time);
    if (outline->time_unit)
        hdf5_label_text(file, "/", "time_units", outline->time_unit);
    hdf5_label_wholes(file, "/", "points", &outline->points, 1);
    hdf5_label_wholes(file, "/", "trials", &outline->trials, 1);
    FOR_EACH(table, outline->tables)
        label_table(file, table_title(arena, table->kind, table->subject), table);
    return hdf5_close_sealed(file);
}

typedef enum { SOUND, FOREIGN, DAMAGED, NEWER, UNFINISHED, TOO_LARGE } Verdict;

typedef struct {
    Arena *arena;
    SavedState *state;
    SavedTable table; // being read
    Verdict verdict;
} Reading;

static bool read_count(hid_t owner, const char *name, int64_t *count)
{
    return read_attribute(owner, name, H5T_NATIVE_INT64, 1, count) && *count > 0 && *count < MAX_EXACT_WHOLE;
}

// Or NULL.
static const char *read_label(Arena *arena, hid_t owner, const char *name)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    char *text = NULL;
    const char *copy = read_attribute(owner, name, type, 1, &text) && text ? arena_printf(arena, "%s", text) : NULL;
    H5free_memory(text);
    H5Tclose(type);
    return copy;
}

// This and the next end HDF5's walk over a group by giving 1.
static herr_t read_column(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    Reading *reading = context;
    SavedTable *table = &reading->table;
    hid_t dataset = link->type == H5L_TYPE_HARD ? H5Dopen2(group, name, H5P_DEFAULT) : -1;
    hid_t space = H5Dget_space(dataset);
    int64_t rows = H5Sget_simple_extent_npoints(space);
    bool fits = rows >= 0 && (rows == table->rows || table->rows < 0);
    double *values = fits ? arena_try_alloc(reading->arena, (size_t)rows, sizeof *values) : NULL;
    if (!values || H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        reading->verdict = fits && !values ? TOO_LARGE : DAMAGED;
    table->rows = rows;
    PUSH(reading->arena, table->columns,
         (SavedColumn){arena_printf(reading->arena, "%s", name), read_label(reading->arena, dataset, "units"), values});
    H5Sclose(space);
    H5Dclose(dataset);
    return reading->verdict != SOUND;
}

static bool read_sizes(Reading *reading, hid_t group)
{
    SavedTable *table = &reading->table;
    if (table->kind == TABLE_STATE) {
        read_attribute(group, "size", H5T_NATIVE_INT64, COUNT_OF(table->size), table->size);
        return read_count(group, "count", &table->count) &&
               !__builtin_mul_overflow(table->count, reading->state->points * reading->state->trials, &table->rows);
    }
    table->rows = -1;
    for (int end = 0; end < 2; end++) {
        table->ends[end].populations = read_label(reading->arena, group, end_names[end]);
        if (!table->ends[end].populations || !read_count(group, end_counts[end], &table->ends[end].count))
            return false;
    }
    return table->subject != NULL;
}

static herr_t read_table(hid_t root, const char *title, const H5L_info_t *link, void *context)
{
    Reading *reading = context;
    const char *dot = strchrnul(title, '.');
    const char *name = arena_copy_text(reading->arena, title, (size_t)(dot - title));
    TableKind kind = same_text(name, table_name(TABLE_STATE)) ? TABLE_STATE : TABLE_SYNAPSES;
    if (!same_text(name, table_name(kind)) || link->type != H5L_TYPE_HARD)
        return 0;
    reading->table = (SavedTable){kind, *dot ? arena_printf(reading->arena, "%s", dot + 1) : NULL};
    hid_t group = H5Gopen2(root, title, H5P_DEFAULT);
    if (!read_sizes(reading, group) || H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, read_column, reading) < 0)
        reading->verdict = DAMAGED;
    H5Gclose(group);
    PUSH(reading->arena, reading->state->tables, reading->table);
    return reading->verdict != SOUND;
}

// A program that edits the file through HDF5 drops the seal, and the file then ends where HDF5 says.
static bool is_intact(hid_t file, const char *path, size_t length)
{
    haddr_t end = 0;
    return H5Fget_eoa(file, &end) >= 0 && (length == end || is_sealed(path));
}

static Verdict read_contents(Reading *reading, hid_t file, const char *path)
{
    SavedState *state = reading->state;
    int64_t version = 0;
    int64_t copies = 0;
    if (H5Aexists(file, "checkpoint") > 0)
        return UNFINISHED;
    if (read_count(file, "format_version", &version) && version > NEWEST_VERSION)
        return NEWER;
    if (H5Aexists(file, "points") == 0)
        return FOREIGN;
    state->bytes = read_large_file(reading->arena, path, &state->length);
    if (!state->bytes && errno == ENOMEM)
        return TOO_LARGE;
    if (!state->bytes || !is_intact(file, path, state->length) || version < 1 ||
        !read_count(file, "points", &state->points) || !read_count(file, "trials", &state->trials) ||
        __builtin_mul_overflow(state->points, state->trials, &copies))
        return DAMAGED;
    return H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, read_table, reading) < 0 ? DAMAGED : reading->verdict;
}

const SavedState *state_file_read(Arena *arena, const char *path, Span named_at, Diagnostics *diagnostics)
{
    static const char *const reasons[] = {
        [FOREIGN] = "is not a state that simrun saved, or is damaged; name a results folder or its state.h5",
        [DAMAGED] = "is damaged; copy it again, or repeat the run that wrote it",
        [NEWER] = "is in a newer format than this version of simrun reads; install a newer one",
        [UNFINISHED] = "is the checkpoint of an unfinished run; finish that run by giving its command again",
        [TOO_LARGE] = "is too large for the host's memory"};
    Reading reading = {arena, NEW(arena, SavedState)};
    Verdict verdict = FOREIGN;
    H5E_BEGIN_TRY
    {
        hid_t file = open_hdf5(path);
        verdict = file >= 0 ? read_contents(&reading, file, path) : H5Fis_hdf5(path) > 0 ? DAMAGED : FOREIGN;
        H5Fclose(file);
    }
    H5E_END_TRY
    if (verdict != SOUND)
        report_error(diagnostics, named_at, "'%s' %s", path, reasons[verdict]);
    return verdict == SOUND ? reading.state : NULL;
}
