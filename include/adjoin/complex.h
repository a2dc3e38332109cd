// The parts of complex numbers. All of these take real arrays too.
#pragma once

#include "adjoin/array.h"

namespace adjoin {

/// `real` + i `imaginary`. Unlike that sum, it keeps infinities and the signs of zeros.
Array make_complex(const Operand& real, const Operand& imaginary);
/// The real part.
Array real(const Operand& z);
/// The imaginary part.
Array imag(const Operand& z);
/// The complex conjugate.
Array conj(const Operand& z);
/// The phase, from -pi to pi.
Array angle(const Operand& z);

}  // namespace adjoin
