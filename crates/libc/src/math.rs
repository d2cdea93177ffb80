//! The maths library, for both sides. An enclave has none, and glibc's needs IFUNC.

use core::ffi::{c_int, c_long};

macro_rules! export {
    ($parameters:tt -> $result:ty: $($name:ident)*) => {
        $(export!($name $parameters -> $result);)*
    };
    ($name:ident ($($parameter:ident: $type:ty),*) -> $result:ty) => {
        #[unsafe(export_name = concat!("math_", stringify!($name)))]
        extern "C" fn $name($($parameter: $type),*) -> $result {
            libm::$name($($parameter),*)
        }
    };
}

export!((x: f64) -> f64: acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2
    expm1 fabs floor j0 j1 lgamma log log10 log1p log2 rint round roundeven sin sinh sqrt tan tanh
    tgamma trunc y0 y1);
export!((x: f32) -> f32: acosf acoshf asinf asinhf atanf atanhf cbrtf ceilf cosf coshf erff erfcf expf
    exp10f exp2f expm1f fabsf floorf j0f j1f lgammaf logf log10f log1pf log2f rintf roundf roundevenf
    sinf sinhf sqrtf tanf tanhf tgammaf truncf y0f y1f);
export!((x: f64, y: f64) -> f64: atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder);
export!((x: f32, y: f32) -> f32: atan2f copysignf fdimf fmaxf fminf fmodf hypotf nextafterf powf
    remainderf);
export!((x: f64, y: f64, z: f64) -> f64: fma);
export!((x: f32, y: f32, z: f32) -> f32: fmaf);
export!((x: f64, exponent: c_int) -> f64: ldexp scalbn);
export!((x: f32, exponent: c_int) -> f32: ldexpf scalbnf);
export!((order: c_int, x: f64) -> f64: jn yn);
export!((x: f64) -> c_int: ilogb);
export!((x: f32) -> c_int: ilogbf);

/// The functions that give a second result through a pointer.
macro_rules! export_pair {
    ($($name:ident: $float:ty, $second:ty;)*) => {$(
        #[unsafe(export_name = concat!("math_", stringify!($name)))]
        extern "C" fn $name(x: $float, second: &mut $second) -> $float {
            let first;
            (first, *second) = libm::$name(x);
            first
        }
    )*};
}

export_pair! {
    frexp: f64, c_int;
    frexpf: f32, c_int;
    lgamma_r: f64, c_int;
    lgammaf_r: f32, c_int;
    modf: f64, f64;
    modff: f32, f32;
}

#[unsafe(no_mangle)]
extern "C" fn math_sincos(x: f64, sine: &mut f64, cosine: &mut f64) {
    (*sine, *cosine) = libm::sincos(x);
}

#[unsafe(no_mangle)]
extern "C" fn math_sincosf(x: f32, sine: &mut f32, cosine: &mut f32) {
    (*sine, *cosine) = libm::sincosf(x);
}

#[unsafe(no_mangle)]
extern "C" fn math_lround(x: f64) -> c_long {
    libm::round(x) as c_long
}

#[unsafe(no_mangle)]
extern "C" fn math_lroundf(x: f32) -> c_long {
    libm::roundf(x) as c_long
}

#[unsafe(no_mangle)]
extern "C" fn math_lrint(x: f64) -> c_long {
    libm::rint(x) as c_long
}

#[unsafe(no_mangle)]
extern "C" fn math_lrintf(x: f32) -> c_long {
    libm::rintf(x) as c_long
}

aliases!(math_lround: math_llround);
aliases!(math_lroundf: math_llroundf);
aliases!(math_lrint: math_llrint);
aliases!(math_lrintf: math_llrintf);
aliases!(rint: math_nearbyint);
aliases!(rintf: math_nearbyintf);
