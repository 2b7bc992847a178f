#pragma once

#ifdef __CUDACC__
#define ENTRODRAW_HOST_DEVICE __host__ __device__
#else
#define ENTRODRAW_HOST_DEVICE
#endif
