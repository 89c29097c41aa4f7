#include "output/hdf5_basics.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

hid_t untimed(hid_t kind)
{
    hid_t properties = H5Pcreate(kind);
    H5Pset_obj_track_times(properties, false);
    return properties;
}

// The results folder has a lock of its own, and some file systems have none.
static hid_t unlocked_access(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    return access;
}

hid_t create_hdf5(const char *path)
{
    hid_t access = unlocked_access();
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); // the first with checksums on its metadata
    hid_t creation = untimed(H5P_FILE_CREATE);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(creation);
    H5Pclose(access);
    return file;
}

hid_t open_hdf5(const char *path)
{
    hid_t access = unlocked_access();
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    H5Pclose(access);
    return file;
}

bool write_attribute(hid_t owner, const char *name, hid_t type, hsize_t count, const void *values)
{
    hid_t space = H5Screate_simple(count > 1, &count, NULL);
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = H5Awrite(attribute, type, values) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    return written;
}

bool read_attribute(hid_t owner, const char *name, hid_t type, hssize_t count, void *values)
{
    hid_t attribute = H5Aopen(owner, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == count && H5Aread(attribute, type, values) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return read;
}

static bool seal_of(int descriptor, off_t size, uint64_t *seal)
{
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    *seal = hash_bytes(bytes, (size_t)size);
    return munmap(bytes, (size_t)size) == 0;
}

bool add_seal(int descriptor)
{
    uint64_t seal = 0;
    if (!seal_of(descriptor, lseek(descriptor, 0, SEEK_END), &seal))
        return false;
    errno = ENOSPC; // a short write sets none
    return write(descriptor, &seal, sizeof seal) == sizeof seal;
}

bool is_sealed(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t found = 0;
    uint64_t seal = 0;
    off_t end = lseek(descriptor, -(off_t)sizeof seal, SEEK_END);
    bool sealed = end > 0 && read(descriptor, &found, sizeof found) == sizeof found &&
                  seal_of(descriptor, end, &seal) && found == seal;
    close(descriptor);
    return sealed;
}
