#include "output/tables.h"

#include "base/files.h"
#include "output/csv.h"
#include "output/hdf5.h"

static const char HDF5_NAME[] = "results.h5";

struct Tables {
    ResultFolder *folder;
    const char *names[TABLE_KINDS];
    FILE *files[TABLE_KINDS];
    Hdf5File *hdf5;
};

Tables *tables_open(Arena *arena, ResultFolder *folder, bool as_hdf5)
{
    Tables *tables = NEW(arena, Tables);
    tables->folder = folder;
    for (TableKind table = 0; table < TABLE_KINDS; table++) {
        tables->names[table] = as_hdf5 ? HDF5_NAME : arena_printf(arena, "%s.csv", table_name(table));
        if (!folder_may_write(folder, tables->names[table]))
            return NULL;
    }
    tables->hdf5 = as_hdf5 ? hdf5_create(arena, path_join(arena, folder_drafts(folder), HDF5_NAME)) : NULL;
    return !as_hdf5 || tables->hdf5 || folder_cannot_write(folder, HDF5_NAME) ? tables : NULL;
}

bool tables_write(Tables *tables, const Batch *batch)
{
    const char *name = tables->names[batch->table];
    if (tables->hdf5)
        return hdf5_write_batch(tables->hdf5, batch) || folder_cannot_write(tables->folder, name);
    FILE **file = &tables->files[batch->table];
    if (!*file)
        *file = folder_create(tables->folder, name);
    if (*file)
        csv_write_batch(*file, batch);
    return *file && folder_check(tables->folder, *file, name);
}

bool tables_close(Tables *tables)
{
    if (!tables)
        return true;
    bool closed = !tables->hdf5 || hdf5_close(tables->hdf5) || folder_cannot_write(tables->folder, HDF5_NAME);
    tables->hdf5 = NULL;
    for (TableKind table = 0; table < TABLE_KINDS; table++) {
        closed &= !tables->files[table] || folder_finish(tables->folder, tables->files[table], tables->names[table]);
        tables->files[table] = NULL;
    }
    return closed;
}
