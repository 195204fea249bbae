// How a frame holds its particles, for the solver and for drawing. Each column has one vector for each row.

// The position, and a tag: the foam in the upper 24 bits, and the index of the liquid in the rest.
const PLACE = 0u;
// The velocity in spacings a second, and the pressure over the rest density.
const MOTION = 1u;
// The roughness, and the density.
const TEXTURE = 2u;
// The position at the start of the tick, and the lower half of the serial number.
const PAST = 3u;
const DYE = 4u;

const FOAM_SCALE = 16777215.0;

fn liquid_of(tag: u32) -> u32 {
    return tag & 255u;
}

fn foam_of(tag: u32) -> f32 {
    return f32(tag >> 8u) / FOAM_SCALE;
}

// The buffers hold integers, since a GPU may change the bits of what it takes for a float.
fn floats(bits: vec4<u32>) -> vec4<f32> {
    return bitcast<vec4<f32>>(bits);
}

fn xyz(bits: vec4<u32>) -> vec3<f32> {
    return bitcast<vec3<f32>>(bits.xyz);
}

fn bits_of(vector: vec3<f32>, word: u32) -> vec4<u32> {
    return vec4(bitcast<vec3<u32>>(vector), word);
}

fn squared_length(vector: vec3<f32>) -> f32 {
    return dot(vector, vector);
}

fn unit_or(vector: vec3<f32>, otherwise: vec3<f32>) -> vec3<f32> {
    let squared = squared_length(vector);
    return select(otherwise, vector * inverseSqrt(max(squared, 1e-30)), squared > 1e-30);
}
