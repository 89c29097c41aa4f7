// What all of simrun's HDF5 files are made and read with. Private to output/.
#pragma once

#include <hdf5.h>
#include <stdbool.h>

// Each gives a negative number if it fails.
hid_t create_hdf5(const char *path);
hid_t open_hdf5(const char *path);
// Properties of this class that leave out the time of day, so that the same results give the same bytes.
hid_t untimed(hid_t kind);

bool write_attribute(hid_t owner, const char *name, hid_t type, hsize_t count, const void *values);
// False unless it has just so many values.
bool read_attribute(hid_t owner, const char *name, hid_t type, hssize_t count, void *values);

// A seal is a hash of a closed file, put behind it where HDF5 does not look. It is quicker than HDF5's Fletcher-32, and
// needs no chunks, whose order in the file would depend on how the rows came. False with errno set.
bool add_seal(int descriptor);
bool is_sealed(const char *path);
