//! What the liquid does to the things that it can push.
//!
//! Free bodies answer the pressure within each sweep. One that only felt it afterward would be flung, if it were lighter
//! than the liquid that it moves.

use glam::{Mat3A, Vec3A};

use super::{
    block::Block,
    pressure::RELAXATION,
    walls::{Touch, Wall, Walls},
};

/// The most of its slip that a particle loses to a membrane in a substep. More would shake the membrane.
const MEMBRANE_GRIP: f32 = 0.05;

/// A free body, in spacings, substeps and particle masses.
#[derive(Clone, Copy, Default)]
struct Mover {
    centre: Vec3A,
    inverse_mass: f32,
    inverse_inertia: Mat3A,
    /// Pushes and their moments: those that are settled, and the pressure's in this sweep.
    settled: [Vec3A; 2],
    pressed: [Vec3A; 2],
    /// How much all that touch it can move it, which each must allow for.
    crowd: f32,
}

impl Mover {
    fn give(&self, place: Vec3A, direction: Vec3A) -> f32 {
        let lever = (place - self.centre).cross(direction);
        self.inverse_mass + lever.dot(self.inverse_inertia * lever)
    }

    fn with(&self, [pushes, moments]: [Vec3A; 2], place: Vec3A, push: Vec3A) -> [Vec3A; 2] {
        [pushes + push, moments + (place - self.centre).cross(push)]
    }

    /// How far the pushes so far move it at `place`.
    fn motion(&self, place: Vec3A) -> Vec3A {
        (self.settled[0] + self.pressed[0]) * self.inverse_mass
            + (self.inverse_inertia * (self.settled[1] + self.pressed[1])).cross(place - self.centre)
    }
}

#[derive(Default)]
pub struct Reactions {
    /// One for each obstacle.
    movers: Vec<Mover>,
    /// The block and the place in it of each touch on a free body.
    touches: Vec<(usize, usize)>,
}

impl Reactions {
    /// Lets the liquid drag what it can move. `viscosity` is in spacings squared a substep.
    pub fn begin(&mut self, blocks: &mut [Block], walls: &mut Walls, viscosity: f32) {
        self.movers.clear();
        self.movers.extend(walls.obstacles.iter().map(|obstacle| {
            obstacle.body.as_ref().map_or(Mover::default(), |body| Mover {
                centre: Vec3A::from(obstacle.before.to_world(body.centre)) / walls.spacing,
                inverse_mass: body.inverse_mass * walls.mass,
                inverse_inertia: Mat3A::from(body.inverse_inertia) * walls.mass * walls.spacing * walls.spacing,
                ..Mover::default()
            })
        }));
        self.touches.clear();
        if walls.membranes.is_empty() && walls.obstacles.iter().all(|obstacle| obstacle.body.is_none()) {
            return;
        }
        for (number, block) in blocks.iter_mut().enumerate() {
            for (place, touch) in block.touches.iter().enumerate() {
                let (row, grip) = (&mut block.rows[touch.row as usize], touch.grip(viscosity));
                match touch.wall {
                    Wall::Driven => {}
                    Wall::Free(body) => {
                        let mover = &mut self.movers[body as usize];
                        let slip = (touch.motion + mover.motion(row.position) - row.motion)
                            .reject_from_normalized(touch.normal);
                        let drag =
                            slip * grip / (1.0 + grip * (1.0 + mover.give(row.position, slip.normalize_or_zero())));
                        row.motion += drag;
                        mover.settled = mover.with(mover.settled, row.position, -drag);
                        mover.crowd += touch.slope * mover.give(row.position, touch.normal).sqrt();
                        self.touches.push((number, place));
                    }
                    Wall::Membrane(membrane, spot) => {
                        let drag =
                            (touch.motion - row.motion).reject_from_normalized(touch.normal) * grip.min(MEMBRANE_GRIP);
                        row.motion += drag;
                        let impulse = -drag * walls.impulse_unit();
                        walls.membranes[membrane as usize].take(spot, impulse, 0.0);
                    }
                }
            }
        }
        self.for_each_touch(blocks, |mover, touch, row| {
            // Half of the bound on the body's share is enough, since the sweeps are under-relaxed.
            row.stiffness += 0.5 * touch.slope * mover.give(row.position, touch.normal).sqrt() * mover.crowd;
            row.relaxation.x = RELAXATION / row.stiffness;
        });
    }

    fn for_each_touch(
        &mut self,
        blocks: &mut [Block],
        mut visit: impl FnMut(&mut Mover, &Touch, &mut super::block::Row),
    ) {
        for &(block, place) in &self.touches {
            let Block { touches, rows, .. } = &mut blocks[block];
            if let touch @ &Touch {
                wall: Wall::Free(body),
                row,
                ..
            } = &touches[place]
            {
                visit(&mut self.movers[body as usize], touch, &mut rows[row as usize]);
            }
        }
    }

    /// Moves the free bodies by the trial pressures, and tells each particle what that does to its density.
    pub fn answer_pressure(&mut self, blocks: &mut [Block]) {
        self.movers
            .iter_mut()
            .for_each(|mover| mover.pressed = Default::default());
        self.for_each_touch(blocks, |mover, touch, row| {
            mover.pressed = mover.with(mover.pressed, row.position, -touch.normal * touch.slope * row.trial.x);
            row.rebound = 0.0;
        });
        self.for_each_touch(blocks, |mover, touch, row| {
            row.rebound += touch.slope * touch.normal.dot(mover.motion(row.position));
        });
    }

    /// Hands the pushes so far to the bodies, and the pressure to the membranes.
    pub fn hand_over(&mut self, blocks: &[Block], walls: &mut Walls) {
        self.thrust(walls);
        let (unit, area) = (walls.impulse_unit(), walls.spacing * walls.spacing * walls.seconds);
        if walls.membranes.is_empty() {
            return;
        }
        for block in blocks {
            for touch in &block.touches {
                if let Wall::Membrane(membrane, spot) = touch.wall {
                    let push = -touch.normal * touch.slope * block.rows[touch.row as usize].pressure.x;
                    walls.membranes[membrane as usize].take(spot, push * unit, area * touch.slope.min(1.0));
                }
            }
        }
    }

    /// Shares out the particles' blows. `velocities` are in spacings a second.
    pub fn take_blows(&mut self, blocks: &[Block], walls: &mut Walls, velocities: &mut [Vec3A]) {
        for (block, blow) in blocks
            .iter()
            .flat_map(|block| block.blows.iter().map(move |blow| (block, blow)))
        {
            match blow.wall {
                Wall::Driven => {}
                Wall::Free(body) => {
                    let (mover, place) = (&mut self.movers[body as usize], block.rows[blow.row as usize].position);
                    let closing = (blow.closing + mover.motion(place).dot(blow.normal)).max(0.0);
                    let push = blow.normal * closing / (1.0 + mover.give(place, blow.normal));
                    velocities[block.first + blow.row as usize] += push / walls.seconds;
                    mover.settled = mover.with(mover.settled, place, -push);
                }
                Wall::Membrane(membrane, spot) => {
                    let impulse = -blow.normal * blow.closing * walls.impulse_unit();
                    walls.membranes[membrane as usize].take(spot, impulse, 0.0);
                }
            }
        }
        self.thrust(walls);
    }

    fn thrust(&mut self, walls: &mut Walls) {
        let unit = walls.mass * walls.spacing;
        for (mover, obstacle) in self.movers.iter_mut().zip(walls.obstacles.iter_mut()) {
            let ([push, moment], pressed) = (std::mem::take(&mut mover.settled), std::mem::take(&mut mover.pressed));
            let (push, moment) = ((push + pressed[0]) * unit, (moment + pressed[1]) * unit * walls.spacing);
            obstacle.thrust(push.into(), moment.into(), walls.seconds);
        }
    }
}

impl Walls<'_> {
    /// In N·s: what changes a particle's motion by a spacing a substep.
    fn impulse_unit(&self) -> f32 {
        self.mass * self.spacing / self.seconds
    }
}
