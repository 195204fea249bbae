//! An armature and its skins, as `UsdSkel` has them.

use std::{
    collections::HashSet,
    io::{self, Write},
};

use bevy::math::Affine3A;

use super::{
    Stage, primvars_of,
    spool::Attribute,
    text::{identifier, matrix, numbers, quoted, tuples, words},
};
use crate::export::{
    armature::{Armature, BoundSkin},
    nodes::mean_color,
};

const FOUR_PER_VERTEX: &str = "(\nelementSize = 4\ninterpolation = \"vertex\"\n)";

fn weight_name(weight: usize) -> String {
    format!("morph{weight}")
}

pub fn write(stage: &mut Stage, path: &str, armature: &Armature, motion: Vec<Attribute>) -> io::Result<()> {
    let name = path.rsplit('/').next().unwrap_or_default();
    let mut taken = HashSet::new();
    let mut joints = Vec::<String>::new();
    for bone in &armature.bones {
        let own = identifier(&bone.name, &mut taken);
        joints.push(
            bone.parent
                .map_or(own.clone(), |parent| format!("{}/{own}", joints[parent])),
        );
    }
    let joints = format!(
        "uniform token[] joints = {}",
        words(joints.iter().map(|joint| quoted(joint)))
    );
    let out = &mut stage.out;
    writeln!(out, "def SkelRoot \"{name}\" {{")?;
    writeln!(
        out,
        "def Skeleton \"{name}_bones\" (prepend apiSchemas = [\"SkelBindingAPI\"]) {{\n{joints}"
    )?;
    writeln!(
        out,
        "uniform token[] jointNames = {}",
        words(armature.bones.iter().map(|bone| quoted(&bone.name)))
    )?;
    writeln!(
        out,
        "uniform matrix4d[] bindTransforms = {}",
        words(armature.binds.iter().copied().map(matrix))
    )?;
    let rests = armature.bones.iter().map(|bone| matrix(bone.rest.compute_affine()));
    writeln!(out, "uniform matrix4d[] restTransforms = {}", words(rests))?;
    writeln!(out, "rel skel:animationSource = <{path}/{name}_bones/motion>")?;
    writeln!(out, "def SkelAnimation \"motion\" {{\n{joints}")?;
    let weights = (0..armature.weight_count).map(|weight| quoted(&weight_name(weight)));
    writeln!(out, "uniform token[] blendShapes = {}", words(weights))?;
    stage.write_attributes(motion)?;
    writeln!(stage.out, "}}\n}}")?;
    for (number, skin) in armature.skins.iter().enumerate() {
        write_skin(
            stage,
            &format!("{path}/{name}_skin{number}"),
            &format!("{path}/{name}_bones"),
            skin,
        )?;
    }
    writeln!(stage.out, "}}")
}

fn write_skin(stage: &mut Stage, path: &str, skeleton: &str, skin: &BoundSkin) -> io::Result<()> {
    let name = path.rsplit('/').next().unwrap_or_default();
    let binding = stage.binding(
        Some(&skin.look),
        mean_color(&skin.primitive),
        primvars_of(&skin.primitive),
    );
    writeln!(
        stage.out,
        "def Mesh \"{name}\" (prepend apiSchemas = [\"MaterialBindingAPI\", \"SkelBindingAPI\"]) {{"
    )?;
    stage.write_still_mesh(&skin.primitive)?;
    let out = &mut stage.out;
    let influences = || skin.influences.iter().flatten();
    writeln!(out, "{binding}\nrel skel:skeleton = <{skeleton}>")?;
    writeln!(
        out,
        "matrix4d primvars:skel:geomBindTransform = {}",
        matrix(Affine3A::IDENTITY)
    )?;
    writeln!(
        out,
        "int[] primvars:skel:jointIndices = {} {FOUR_PER_VERTEX}",
        words(influences().map(|own| own.0))
    )?;
    writeln!(
        out,
        "float[] primvars:skel:jointWeights = {} {FOUR_PER_VERTEX}",
        numbers(influences().map(|own| own.1))
    )?;
    if !skin.morphs.is_empty() {
        let names = || skin.morphs.iter().map(|morph| weight_name(morph.weight));
        writeln!(
            out,
            "uniform token[] skel:blendShapes = {}",
            words(names().map(|name| quoted(&name)))
        )?;
        writeln!(
            out,
            "rel skel:blendShapeTargets = {}",
            words(names().map(|name| format!("<{path}/{name}>")))
        )?;
    }
    for morph in &skin.morphs {
        writeln!(out, "def BlendShape \"{}\" {{", weight_name(morph.weight))?;
        writeln!(
            out,
            "uniform vector3f[] offsets = {}\n}}",
            tuples(morph.positions.iter().copied())
        )?;
    }
    writeln!(out, "}}")
}
