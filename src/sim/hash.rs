use bevy::math::DVec3;

/// FNV-1a over the bits of numbers. The standard library's hashers may change between Rust versions.
pub struct StateHash(pub u64);

impl StateHash {
    pub fn new() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }

    pub fn whole(&mut self, number: u64) {
        for byte in number.to_le_bytes() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    pub fn number(&mut self, number: f64) {
        self.whole(number.to_bits());
    }

    pub fn vector(&mut self, vector: DVec3) {
        vector.to_array().into_iter().for_each(|number| self.number(number));
    }
}
