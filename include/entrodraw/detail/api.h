#pragma once

/* Marks what a shared build exports; every other symbol is hidden. */
#ifdef __GNUC__
#define ENTRODRAW_API __attribute__((visibility("default")))
#else
#define ENTRODRAW_API
#endif
