#include "output/checkpoint_file.h"

#include "output/hdf5_basics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, METADATA_BYTES = 1 << 14, NAME_CHARS = 256, WHOLE_FIELDS = 5, REAL_FIELDS = 2 };

static bool write_array(hid_t group, const SavedArray *array)
{
    hid_t space = H5Screate_simple(3, (hsize_t[]){array->lines, array->width, array->value_bytes}, NULL);
    hid_t dataset = H5Dcreate2(group, array->name, H5T_NATIVE_UINT8, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool written =
        H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->values) >= 0 &&
        write_attribute(dataset, "unit_and_first", H5T_NATIVE_INT64, 2, (int64_t[]){array->unit, array->first});
    H5Sclose(space);
    return H5Dclose(dataset) >= 0 && written;
}

static bool write_snapshot(hid_t file, size_t number, const Snapshot *snapshot)
{
    char name[NAME_CHARS];
    snprintf(name, sizeof name, "%zu", number);
    SnapshotPlace place = snapshot->place;
    hid_t group = H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool written =
        write_attribute(group, "place", H5T_NATIVE_INT64, WHOLE_FIELDS,
                        (int64_t[]){place.first, place.count, place.step, place.row, place.rows}) &&
        write_attribute(group, "time_and_done", H5T_NATIVE_DOUBLE, REAL_FIELDS, (double[]){place.time, place.done});
    FOR_EACH(array, snapshot->arrays)
        written = written && write_array(group, array);
    H5Gclose(group);
    return written;
}

// HDF5 cannot close a file that it has failed to write, so the disk is asked for the room first.
static bool reserve(int descriptor, SnapshotList snapshots)
{
    size_t bytes = METADATA_BYTES;
    FOR_EACH(snapshot, snapshots) {
        bytes += METADATA_BYTES * (1 + (*snapshot)->arrays.count) / 4;
        FOR_EACH(array, (*snapshot)->arrays)
            bytes += saved_bytes(array);
    }
    errno = posix_fallocate(descriptor, 0, (off_t)bytes);
    return errno == 0;
}

// Making the file empties it, so the room is tried before and taken after.
static bool write_hdf5(const char *path, int descriptor, uint64_t run, SnapshotList snapshots, haddr_t *end)
{
    if (!reserve(descriptor, snapshots))
        return false;
    hid_t file = create_hdf5(path);
    bool written = file >= 0 && reserve(descriptor, snapshots) &&
                   write_attribute(file, "format_version", H5T_NATIVE_INT, 1, &(int){FORMAT_VERSION}) &&
                   write_attribute(file, "checkpoint", H5T_NATIVE_UINT64, 1, &run);
    for (size_t i = 0; i < snapshots.count; i++)
        written = written && write_snapshot(file, i, snapshots.items[i]);
    int error = errno ? errno : EIO;
    written = written && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Fget_eoa(file, end) >= 0;
    written &= H5Fclose(file) >= 0;
    errno = error;
    return written;
}

bool write_checkpoint_file(const char *path, uint64_t run, SnapshotList snapshots)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    haddr_t end = 0;
    bool written = false;
    H5E_BEGIN_TRY
    {
        written = write_hdf5(path, descriptor, run, snapshots, &end);
    }
    H5E_END_TRY
    written = written && ftruncate(descriptor, (off_t)end) == 0 && add_seal(descriptor) && fsync(descriptor) == 0;
    int error = errno;
    close(descriptor);
    errno = error;
    return written;
}

static herr_t read_array(hid_t group, const char *name, const H5L_info_t *link, void *snapshot)
{
    (void)link;
    hsize_t size[H5S_MAX_RANK] = {0};
    int64_t numbers[2];
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    bool read = H5Sget_simple_extent_dims(space, size, NULL) == 3 &&
                read_attribute(dataset, "unit_and_first", H5T_NATIVE_INT64, 2, numbers);
    void *values = read ? snapshot_add_array(snapshot, (SavedArray){name, (int64_t)size[0], (int64_t)size[1],
                                                                    (int64_t)size[2], numbers[0], numbers[1]})
                        : NULL;
    read = values && H5Dread(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    H5Sclose(space);
    H5Dclose(dataset);
    return read ? 0 : -1;
}

static StateKind read_snapshots(Arena *arena, hid_t file, SnapshotList *snapshots)
{
    StateKind kind = STATE_READ;
    for (hid_t group; kind == STATE_READ &&
                      (group = H5Gopen2(file, arena_printf(arena, "%zu", snapshots->count), H5P_DEFAULT)) >= 0;) {
        int64_t whole[WHOLE_FIELDS] = {0};
        double real[REAL_FIELDS] = {0};
        bool read = read_attribute(group, "place", H5T_NATIVE_INT64, WHOLE_FIELDS, whole) &&
                    read_attribute(group, "time_and_done", H5T_NATIVE_DOUBLE, REAL_FIELDS, real);
        Snapshot *snapshot =
            snapshot_new((SnapshotPlace){whole[0], whole[1], whole[2], whole[3], whole[4], real[0], real[1]});
        PUSH(arena, *snapshots, snapshot);
        read = read && snapshot && H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, read_array, snapshot) >= 0;
        kind = read ? STATE_READ : !snapshot || snapshot->is_spoilt ? STATE_UNREAD : STATE_DAMAGED;
        H5Gclose(group);
    }
    return kind;
}

static StateKind read_hdf5(Arena *arena, const char *path, uint64_t *run, SnapshotList *snapshots)
{
    hid_t file = open_hdf5(path);
    int version = 0;
    uint64_t wanted = *run;
    StateKind kind = STATE_DAMAGED;
    if (H5Aexists(file, "checkpoint") == 0)
        kind = STATE_FINAL;
    else if (is_sealed(path) && read_attribute(file, "format_version", H5T_NATIVE_INT, 1, &version) &&
             read_attribute(file, "checkpoint", H5T_NATIVE_UINT64, 1, run))
        kind =
            version == FORMAT_VERSION && *run == wanted ? read_snapshots(arena, file, snapshots) : STATE_OF_ANOTHER_RUN;
    H5Fclose(file);
    return kind;
}

StateKind read_checkpoint_file(Arena *arena, const char *path, uint64_t *run, SnapshotList *snapshots)
{
    StateKind kind = STATE_ABSENT;
    if (access(path, F_OK) != 0)
        return kind;
    H5E_BEGIN_TRY
    {
        kind = read_hdf5(arena, path, run, snapshots);
    }
    H5E_END_TRY
    return kind;
}
