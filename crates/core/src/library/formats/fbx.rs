//! FBX files, through ufbx, in metres and with y up.

use std::{collections::HashMap, path::Path, sync::Arc};

use bevy::{
    math::{Affine3A, DAffine3, DQuat, DVec2, DVec3, DVec4, Vec3, Vec4},
    transform::components::Transform,
};

use super::{
    builder::{Builder, Corner},
    fbx_material,
    side_files::SideFiles,
};
use crate::library::{
    Material, Rig,
    material::from_srgb,
    mesh::refuse_excess,
    rig::{Bone, Channel, Clip, Interpolation, Morph, Skin, Target, strongest},
};

/// The most bytes that reading a file may take, and as many again for what is read.
const MEMORY_LIMIT: usize = 2 << 30;

pub fn vector(own: ufbx::Vec3) -> Vec3 {
    DVec3::new(own.x, own.y, own.z).as_vec3()
}

pub fn color(own: ufbx::Vec4) -> Vec4 {
    DVec4::new(own.x, own.y, own.z, own.w).as_vec4()
}

fn quaternion(own: ufbx::Quat) -> bevy::math::Quat {
    DQuat::from_xyzw(own.x, own.y, own.z, own.w).as_quat()
}

fn affine(m: &ufbx::Matrix) -> Affine3A {
    let columns = [
        m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23,
    ];
    Affine3A::from_cols_array(
        &DAffine3::from_cols_array(&columns)
            .to_cols_array()
            .map(|number| number as f32),
    )
}

fn limited() -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts {
        memory_limit: MEMORY_LIMIT,
        ..Default::default()
    }
}

fn load(bytes: &[u8]) -> Result<ufbx::SceneRoot, String> {
    let options = ufbx::LoadOpts {
        temp_allocator: limited(),
        result_allocator: limited(),
        file_format: ufbx::FileFormat::Fbx,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        geometry_transform_handling: ufbx::GeometryTransformHandling::HelperNodes,
        inherit_mode_handling: ufbx::InheritModeHandling::Compensate,
        use_blender_pbr_material: true,
        clean_skin_weights: true,
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(|error| match error.type_ {
        ufbx::ErrorType::MemoryLimit => format!("it takes more than {} GiB to read; simplify it", MEMORY_LIMIT >> 30),
        ufbx::ErrorType::UnsupportedVersion => "its version of FBX is not supported; export it as 7.4".into(),
        _ => format!("it is not a whole FBX file: {}", error.description),
    })
}

pub fn read(bytes: &[u8], path: &Path) -> Result<Rig, String> {
    let scene = load(bytes)?;
    let shown = || scene.nodes.iter().filter(|node| node.visible);
    let meshes = shown().filter_map(|node| node.mesh.as_ref());
    refuse_excess(meshes.map(|mesh| mesh.num_triangles).sum())?;
    let mut files = SideFiles::of(path);
    if !scene.nurbs_surfaces.is_empty() || !scene.nurbs_curves.is_empty() {
        files.omit("curves and curved surfaces");
    }
    let mut rig = Rig {
        // ufbx lists parents first.
        bones: scene.nodes.iter().map(|node| bone(node)).collect(),
        weights: scene
            .blend_channels
            .iter()
            .map(|channel| channel.weight as f32)
            .collect(),
        ..Rig::default()
    };
    for stack in &scene.anim_stacks {
        match clip(&scene, stack) {
            Some(clip) if clip.channels.is_empty() => {}
            Some(clip) => rig.clips.push(clip),
            None => files.omit(format!("the animation `{}` (its keys are damaged)", stack.element.name)),
        }
    }
    let mut materials: HashMap<u32, Arc<Material>> = HashMap::new();
    for node in shown() {
        let Some(mesh) = &node.mesh else { continue };
        for part in &mesh.material_parts {
            let own = node.materials.get(part.index as usize);
            let mut skin = skin(node, mesh, part, own.map(|own| &**own), &rig);
            skin.primitive.material = own.map(|own| {
                let read = || Arc::new(fbx_material::read(own, &mut files));
                materials.entry(own.element.typed_id).or_insert_with(read).clone()
            });
            // As in Blender, a material stands in for the vertices' colours.
            if own.is_some() {
                skin.primitive.colors.clear();
            }
            rig.skins.push(skin);
        }
    }
    rig.omissions = files.omissions;
    Ok(rig)
}

fn bone(node: &ufbx::Node) -> Bone {
    let local = &node.local_transform;
    Bone {
        name: match &*node.element.name {
            "" => format!("node {}", node.element.typed_id),
            name => name.into(),
        },
        parent: node.parent.as_ref().map(|parent| parent.element.typed_id as usize),
        rest: Transform {
            translation: vector(local.translation),
            rotation: quaternion(local.rotation),
            scale: vector(local.scale),
        },
    }
}

fn skin(
    node: &ufbx::Node,
    mesh: &ufbx::Mesh,
    part: &ufbx::MeshPart,
    material: Option<&ufbx::Material>,
    rig: &Rig,
) -> Skin {
    let picture = material.and_then(|material| material.pbr.base_color.texture.as_ref());
    let corner = |index: usize| Corner {
        vertex: mesh.vertex_indices[index],
        position: vector(mesh.vertex_position[index]),
        normal: mesh.vertex_normal.exists.then(|| vector(mesh.vertex_normal[index])),
        uv: mesh.vertex_uv.exists.then(|| {
            let uv = DVec2::new(mesh.vertex_uv[index].x, mesh.vertex_uv[index].y).as_vec2();
            picture.map_or(uv, |picture| {
                affine(&picture.uv_to_texture)
                    .transform_point3(uv.extend(0.0))
                    .truncate()
            })
        }),
        color: mesh
            .vertex_color
            .exists
            .then(|| from_srgb(color(mesh.vertex_color[index])).with_w(1.0)),
    };
    let mut builder = Builder::default();
    for face in part.face_indices.iter().map(|&face| mesh.faces[face as usize]) {
        let indices = face.index_begin as usize..(face.index_begin + face.num_indices) as usize;
        builder.add_face(&indices.map(corner).collect::<Vec<Corner>>());
    }
    let sources = builder.sources();
    let mut skin = Skin::rigid(builder.finish(), node.element.typed_id as usize);

    // The mesh's own node stays the first joint, and carries the vertices that have no weights.
    if let Some(deformer) = mesh
        .skin_deformers
        .first()
        .filter(|own| own.clusters.len() < u16::MAX.into())
    {
        skin.joints.extend(deformer.clusters.iter().map(|cluster| {
            let bone = cluster.bone_node.as_deref().unwrap_or(node);
            (bone.element.typed_id as usize, affine(&cluster.geometry_to_bone))
        }));
        let influences = |&vertex: &u32| {
            let own = deformer.vertices.get(vertex as usize);
            let range = own.map_or(0..0, |own| own.weight_begin..own.weight_begin + own.num_weights);
            let weights = range.map(|index| deformer.weights[index as usize]);
            strongest(
                weights
                    .map(|own| (own.cluster_index as u16 + 1, own.weight as f32))
                    .collect(),
            )
        };
        skin.influences = sources.iter().map(influences).collect();
    }
    for channel in mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels) {
        let weight = channel.element.typed_id as usize;
        if let Some(shape) = channel.target_shape.as_ref().filter(|_| rig.uses_weight(weight)) {
            let offset = |&vertex: &u32| vector(ufbx::get_blend_shape_vertex_offset(shape, vertex as usize));
            skin.morphs.push(Morph {
                weight,
                positions: sources.iter().map(offset).collect(),
                normals: Vec::new(),
            });
        }
    }
    skin
}

fn clip(scene: &ufbx::Scene, stack: &ufbx::AnimStack) -> Option<Clip> {
    let options = ufbx::BakeOpts {
        temp_allocator: limited(),
        result_allocator: limited(),
        trim_start_time: true,
        ..Default::default()
    };
    let baked = ufbx::bake_anim(scene, &stack.anim, options).ok()?;
    let channel = |target: Target, keys: Vec<(f64, Vec4)>| {
        let (times, values) = keys.into_iter().map(|(time, value)| (time as f32, value)).unzip();
        Channel::new(target, times, values, Interpolation::Linear)
    };
    let vectors = |keys: &[ufbx::BakedVec3], scale: f32| {
        let key = |key: &ufbx::BakedVec3| (key.time, vector(key.value).extend(0.0) * scale);
        keys.iter().map(key).collect()
    };
    let mut channels = Vec::new();
    for node in &baked.nodes {
        let bone = node.typed_id as usize;
        let rotations = node
            .rotation_keys
            .iter()
            .map(|key| (key.time, quaternion(key.value).into()));
        channels.push(channel(
            Target::Translation(bone),
            vectors(&node.translation_keys, 1.0),
        )?);
        channels.push(channel(Target::Rotation(bone), rotations.collect())?);
        channels.push(channel(Target::Scale(bone), vectors(&node.scale_keys, 1.0))?);
    }
    for (weight, blend) in scene.blend_channels.iter().enumerate() {
        let elements = baked
            .elements
            .iter()
            .filter(|own| own.element_id == blend.element.element_id);
        for percent in elements
            .flat_map(|own| &own.props)
            .filter(|own| own.name == "DeformPercent")
        {
            channels.push(channel(Target::Weight(weight), vectors(&percent.keys, 0.01))?);
        }
    }
    Some(Clip::new(stack.element.name.to_string(), channels))
}
