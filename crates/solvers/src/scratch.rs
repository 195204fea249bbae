//! Working memory, which lets a tick run without allocating.

use std::ops::{Deref, DerefMut};

/// A buffer that is kept from tick to tick. It is no part of the state, so a clone starts empty.
#[derive(Default)]
pub struct Scratch<T>(T);

impl<T: Default> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Scratch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Empties a list and reuses its allocation for another element type of the same size and alignment, such as references
/// with another lifetime.
pub fn recycle<T, U>(mut list: Vec<T>) -> Vec<U> {
    list.clear();
    list.into_iter().filter_map(|_| None).collect()
}
