#include "output/tables.h"

#include "base/files.h"
#include "output/csv.h"
#include "output/hdf5.h"

typedef struct {
    const char *name;
    FILE *file;
} CsvFile;

// With `all_in_hdf5` every table goes there, and otherwise only the frames.
struct Tables {
    Arena *arena;
    ResultFolder *folder;
    bool all_in_hdf5;
    const char *hdf5_name;
    Hdf5File *hdf5;
    LIST(CsvFile) files;
    const SavedState *outline;
    Hdf5File *state;
};

static const char STATE_NAME[] = "state.h5";

static const char *csv_name(Arena *arena, TableKind table, const char *subject)
{
    return arena_printf(arena, "%s.csv", table_title(arena, table, subject));
}

Tables *tables_open(Arena *arena, ResultFolder *folder, bool as_hdf5, bool with_frames, const SavedState *outline)
{
    Tables *tables = NEW(arena, Tables);
    *tables = (Tables){arena, folder, as_hdf5, as_hdf5 ? "results.h5" : "frames.h5", .outline = outline};
    for (TableKind table = 0; table < TABLE_FRAMES; table++)
        if (!tables_may_write(tables, table, NULL))
            return NULL;
    if (!as_hdf5 && !with_frames)
        return tables;
    if (!folder_may_write(folder, tables->hdf5_name))
        return NULL;
    tables->hdf5 = hdf5_create(arena, path_join(arena, folder_drafts(folder), tables->hdf5_name), as_hdf5);
    return tables->hdf5 || folder_cannot_write(folder, tables->hdf5_name) ? tables : NULL;
}

bool tables_may_write(Tables *tables, TableKind table, const char *subject)
{
    return tables->all_in_hdf5 || folder_may_write(tables->folder, csv_name(tables->arena, table, subject));
}

static const CsvFile *file_for(Tables *tables, const Batch *batch)
{
    const char *name = csv_name(tables->arena, batch->table, batch->subject);
    FOR_EACH(file, tables->files)
        if (same_text(file->name, name))
            return file;
    PUSH(tables->arena, tables->files, (CsvFile){name, folder_create(tables->folder, name)});
    return &tables->files.items[tables->files.count - 1];
}

// The file is made only now, since a grid or a network that fails leaves no state.
static bool write_state(Tables *tables, const Batch *batch)
{
    if (!tables->state)
        tables->state =
            hdf5_create(tables->arena, path_join(tables->arena, folder_drafts(tables->folder), STATE_NAME), true);
    return (tables->state && hdf5_write_batch(tables->state, batch)) || folder_cannot_write(tables->folder, STATE_NAME);
}

bool tables_write(Tables *tables, const Batch *batch)
{
    if (batch->table == TABLE_STATE || batch->table == TABLE_SYNAPSES)
        return write_state(tables, batch);
    if (tables->all_in_hdf5 || batch->table == TABLE_FRAMES)
        return hdf5_write_batch(tables->hdf5, batch) || folder_cannot_write(tables->folder, tables->hdf5_name);
    const CsvFile *csv = file_for(tables, batch);
    if (csv->file)
        csv_write_batch(csv->file, batch);
    return csv->file && folder_check(tables->folder, csv->file, csv->name);
}

bool tables_read(Tables *tables, const Batch *batch)
{
    return hdf5_read_batch(tables->hdf5, batch);
}

bool tables_close(Tables *tables)
{
    if (!tables)
        return true;
    bool closed = !tables->hdf5 || hdf5_close(tables->hdf5) || folder_cannot_write(tables->folder, tables->hdf5_name);
    FOR_EACH(csv, tables->files)
        closed &= !csv->file || folder_finish(tables->folder, csv->file, csv->name);
    closed &= !tables->state || state_file_close(tables->arena, tables->state, tables->outline) ||
              folder_cannot_write(tables->folder, STATE_NAME);
    tables->hdf5 = tables->state = NULL;
    tables->files.count = 0;
    return closed;
}
