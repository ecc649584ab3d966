/* The program's version, and the libraries that it has on this machine. */
#ifndef CMD_VERSION_H
#define CMD_VERSION_H

/* The Makefile reads this line for the package and the tarball. */
#define VERSION "0.2.0"

/* Loads every optional library, but starts no OpenCL driver. Call it before starting threads. */
void version_print(void);

#endif
