// OpenCL's header at the version that simrun requires. Private to device/.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
