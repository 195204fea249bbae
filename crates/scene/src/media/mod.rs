//! The files that only the app needs: music, fonts and videos.

mod audio;
mod audio_chunks;
mod audio_file;
mod audio_format;
mod downmix;
#[cfg(test)]
mod tests;
mod video;

use std::sync::Arc;

use ab_glyph::FontVec;
pub use audio::{Audio, Biquad};
use kinetarium_core::library::read_bytes;
pub use video::{Footage, ffmpeg_name};

use crate::{FileName, Library};

pub fn audio(library: &Library, name: &FileName) -> Result<Arc<Audio>, String> {
    library.get(name, |path| Audio::decode(read_bytes(path)?))
}

pub fn video(library: &Library, name: &FileName) -> Result<Arc<Footage>, String> {
    library.get(name, Footage::probe)
}

pub fn font(library: &Library, name: &FileName) -> Result<Arc<FontVec>, String> {
    let is_whole = |bytes: &Vec<u8>| {
        harfrust::FontRef::from_index(bytes, 0).is_ok_and(|font| {
            let tables = font.table_directory.table_records();
            // Text layout finds a font by the name in this table.
            let has_name = tables.iter().any(|table| table.tag() == harfrust::Tag::new(b"name"));
            has_name && tables.iter().all(|table| font.table_data(table.tag()).is_some())
        })
    };
    library.get(name, |path| {
        let font = Some(read_bytes(path)?)
            .filter(is_whole)
            .and_then(|bytes| FontVec::try_from_vec(bytes).ok());
        font.ok_or_else(|| "it is not a whole TrueType or OpenType font".into())
    })
}
