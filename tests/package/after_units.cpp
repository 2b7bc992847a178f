// Compiled with -Wshadow: no name in a public header may shadow one of Geant4's global units.

// NOLINTBEGIN(misc-use-internal-linkage)
extern const double amu, angstrom, atmosphere, bar, barn, cm, day, deg, degree, g, gauss, gram,
    gray, hour, joule, kelvin, kg, km, L, liter, lux, m, m2, m3, meter, mg, minute, mm, mole, ms,
    newton, nm, ns, pc, pi, ps, rad, radian, s, second, sr, twopi, um, us, volt, watt, year;
// NOLINTEND(misc-use-internal-linkage)

#include <entrodraw/entrodraw.h>
#include <entrodraw/clhep.hpp>
#include <entrodraw/entrodraw.hpp>
#include <entrodraw/root.hpp>
