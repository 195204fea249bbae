//! A chain in a block of liquid, against closed forms.

use glam::{Vec3, Vec3A};

use super::{Dye, Fluid, Liquid, Probes, Room};
use crate::chain::Chain;

const SECONDS: f32 = 1.0 / 60.0;
const WATER: Liquid = Liquid {
    density: 1000.0,
    viscosity: 0.0,
    surface_tension: 0.0,
    contact_angle: 0.0,
};

/// A cube of water that flows at `flow`, and the probes of these chains of 5 mm radius, which it has wetted.
fn stream(flow: Vec3, chains: &mut [Chain]) -> (Fluid, Probes) {
    let mut fluid = Fluid::new(0.02, WATER, 8000);
    let corners = (Vec3::splat(-0.2), Vec3::splat(0.2));
    fluid.fill(corners, 8000, Dye::ZERO, Some, &Room::new(&[], &[], 0.02));
    fluid.kick(|_| flow.into());
    let (low, high, _) = fluid.extent();
    let mut probes = Probes::default();
    for (number, chain) in chains.iter().enumerate() {
        probes.add(number, chain, Vec3::ZERO, [0.005; 2], (low, high), 0.02);
    }
    probes.read(&fluid, &[]);
    for (number, chain) in chains.iter_mut().enumerate() {
        probes.wet(number, chain, &fluid, Vec3::NEG_Y * 9.81, SECONDS);
    }
    (fluid, probes)
}

/// Along x. All its points but the root stand for 0.2 m.
fn rod(segments: u16) -> Chain {
    let step = 0.2 / (f32::from(segments) - 0.5);
    let points: Vec<Vec3> = (0..=segments)
        .map(|index| Vec3::X * (0.1 - step * f32::from(segments - index)))
        .collect();
    Chain::new(points.clone(), points)
}

/// Holds the chains still for a tick, hands their drag back, and returns its impulse on them.
fn hold(chains: &mut [Chain], fluid: &mut Fluid, probes: &mut Probes) -> Vec3 {
    let mut total = Vec3::ZERO;
    for (number, chain) in chains.iter_mut().enumerate() {
        for wetting in &mut chain.wetting {
            wetting.accelerate(Vec3::ZERO, Vec3::X, 0.0, 1.0, SECONDS);
            total += wetting.impulse;
        }
        probes.collect(number, chain);
    }
    probes.push(fluid);
    total
}

#[test]
fn a_rod_has_the_buoyancy_and_the_drag_of_a_cylinder_however_it_is_divided() {
    for segments in [2, 10, 100] {
        let mut chains = [rod(segments)];
        let (mut fluid, mut probes) = stream(Vec3::Z * 0.8, &mut chains);
        let buoyancy: f32 = chains[0].wetting.iter().map(|wetting| wetting.buoyancy.y).sum();
        let displaced = 1000.0 * std::f32::consts::PI * 0.005 * 0.005 * 0.2;
        assert!((buoyancy / (displaced * 9.81) - 1.0).abs() < 0.01, "{buoyancy}");
        let drag = hold(&mut chains, &mut fluid, &mut probes).z / SECONDS;
        let theory = 0.5 * 1000.0 * 1.2 * 0.01 * 0.2 * 0.8 * 0.8;
        assert!((drag / theory - 1.0).abs() < 0.01, "{drag}");
    }
}

#[test]
fn the_liquid_loses_the_momentum_that_chains_gain_and_never_turns_back() {
    for strands in [1, 30, 1000] {
        let mut chains = vec![rod(10); strands];
        let (mut fluid, mut probes) = stream(Vec3::Z * 5.0, &mut chains);
        let gained = hold(&mut chains, &mut fluid, &mut probes);
        let velocities = || fluid.particles.iter().map(|particle| particle.velocity * 0.02);
        let lost = velocities().map(|velocity| Vec3A::Z * 5.0 - velocity).sum::<Vec3A>() * fluid.mass();
        assert!(
            gained.z > 0.1 && gained.distance(lost.into()) < 0.002 * gained.z,
            "{gained} {lost}"
        );
        assert!(velocities().all(|velocity| (-0.01..5.001).contains(&velocity.z)));
    }
}
