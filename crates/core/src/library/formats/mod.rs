//! The readers of model files. Each gives a rig, even if that is one bone.

mod builder;
mod fbx;
mod fbx_material;
mod gltf;
mod mtl;
mod obj;
mod ply;
mod side_files;
mod stl;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use gltf::with_tuned_springs;

use super::{Rig, extension, read_bytes};

pub fn read(path: &Path) -> Result<Rig, String> {
    let bytes = read_bytes(path)?;
    let rig = match extension(path).as_str() {
        "obj" => obj::read(&bytes, path),
        "stl" => stl::read(bytes),
        "ply" => ply::read(&bytes, path),
        "fbx" => fbx::read(&bytes, path),
        "gltf" | "glb" | "vrm" | "vrma" => gltf::read(&bytes, path),
        _ if bytes.starts_with(b"glTF") || bytes.starts_with(b"{") => gltf::read(&bytes, path),
        _ => Err(
            "a model must be a glTF, GLB, VRM, FBX, OBJ, PLY or STL file; convert it, for example in Blender".into(),
        ),
    };
    rig?.finished()
}
