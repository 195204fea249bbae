//! Time samples, kept on disk. They come frame by frame, and a file lists them attribute by attribute.

use std::{
    fmt::Write as _,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
};

/// An attribute's samples go to the disk whenever they are longer than this many bytes.
const CHUNK: usize = 4096;

pub struct Spool {
    file: File,
    length: u64,
}

pub struct Attribute {
    /// Its type and its name.
    declaration: &'static str,
    metadata: &'static str,
    latest: String,
    /// The frame at which it took that value, and the last at which it had it.
    frames: [u64; 2],
    has_changed: bool,
    waiting: String,
    /// The start and the length of each chunk on the disk.
    chunks: Vec<(u64, u64)>,
}

impl Attribute {
    pub fn new(declaration: &'static str, metadata: &'static str, frame: u64, value: String) -> Self {
        Self {
            declaration,
            metadata,
            latest: value,
            frames: [frame; 2],
            has_changed: false,
            waiting: String::new(),
            chunks: Vec::new(),
        }
    }

    pub fn is(&self, declaration: &str) -> bool {
        self.declaration == declaration
    }

    /// Writes the latest value at both ends of its run, so that it holds between them.
    fn close_run(&mut self) {
        let [first, last] = self.frames;
        let _ = writeln!(self.waiting, "{first}: {},", self.latest);
        if last > first {
            let _ = writeln!(self.waiting, "{last}: {},", self.latest);
        }
    }
}

impl Spool {
    pub fn new(file: File) -> Self {
        Self { file, length: 0 }
    }

    pub fn add(&mut self, attribute: &mut Attribute, frame: u64, value: String) -> io::Result<()> {
        if value == attribute.latest {
            attribute.frames[1] = frame;
            return Ok(());
        }
        attribute.close_run();
        attribute.has_changed = true;
        attribute.latest = value;
        attribute.frames = [frame; 2];
        if attribute.waiting.len() > CHUNK {
            let chunk = std::mem::take(&mut attribute.waiting);
            self.file.write_all(chunk.as_bytes())?;
            attribute.chunks.push((self.length, chunk.len() as u64));
            self.length += chunk.len() as u64;
        }
        Ok(())
    }

    /// Writes an attribute: as one value, if it never changed. Nothing may be added after this.
    pub fn write(&mut self, mut attribute: Attribute, out: &mut impl Write) -> io::Result<()> {
        let Attribute {
            declaration, metadata, ..
        } = attribute;
        if !attribute.has_changed {
            return writeln!(out, "{declaration} = {} {metadata}", attribute.latest);
        }
        writeln!(out, "{declaration} {metadata}\n{declaration}.timeSamples = {{")?;
        attribute.close_run();
        for (start, length) in attribute.chunks {
            self.file.seek(SeekFrom::Start(start))?;
            io::copy(&mut (&self.file).take(length), out)?;
        }
        writeln!(out, "{}}}", attribute.waiting)
    }
}
