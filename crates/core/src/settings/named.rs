//! Items that are found by name.

use std::{collections::HashMap, fmt, sync::Arc};

use bevy::reflect::Reflect;

/// Named items, in the author's order.
#[derive(Reflect, Clone)]
pub struct Named<T>(
    Vec<(String, T)>,
    /// Each name's position. It is not trusted where reflection has changed the list behind it.
    #[reflect(ignore, clone)]
    Arc<HashMap<String, usize>>,
);

/// A list of no more than this is quicker to search than the index.
const MAX_SCANNED: usize = 16;

#[doc(hidden)]
impl<T> Named<T> {
    fn position(&self, name: &str) -> Option<usize> {
        let Self(items, index) = self;
        if items.len() > MAX_SCANNED && index.len() == items.len() {
            let position = *index.get(name)?;
            if items[position].0 == name {
                return Some(position);
            }
        }
        self.names().position(|key| key == name)
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.position(name).map(|position| &self.0[position].1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, item)| (name.as_str(), item))
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, item)| item)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn insert(&mut self, name: &str, item: T) {
        if let Some(position) = self.position(name) {
            self.0[position].1 = item;
        } else {
            Arc::make_mut(&mut self.1).insert(name.to_owned(), self.0.len());
            self.0.push((name.to_owned(), item));
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
        self.reindex();
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        if let Some(position) = self.position(old) {
            self.0[position].0 = new.into();
            self.reindex();
        }
    }

    fn reindex(&mut self) {
        self.1 = Arc::new(self.names().map(String::from).zip(0..).collect());
    }
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new(), Arc::default())
    }
}

impl<T> FromIterator<(String, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(items: I) -> Self {
        let mut named = Self(items.into_iter().collect(), Arc::default());
        named.reindex();
        named
    }
}

impl<T: PartialEq> PartialEq for Named<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Named<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use kinetarium_solvers::random::Random;

    use super::*;

    #[test]
    fn it_finds_what_a_search_of_its_list_finds() {
        let mut random = Random::new(4);
        let mut named = Named::default();
        for step in 0..2000 {
            let [name, other] = [(); 2].map(|()| random.below(60).to_string());
            match random.below(4) {
                0 => named.remove(&name),
                1 if named.get(&other).is_none() => named.rename(&name, &other),
                _ => named.insert(&name, step),
            }
            for name in [name, other] {
                let searched: Vec<&i32> = named.iter().filter(|own| own.0 == name).map(|own| own.1).collect();
                assert_eq!(Vec::from_iter(named.get(&name)), searched);
            }
        }
        assert!(named.iter().count() > MAX_SCANNED);
    }
}
