//! Rapier's tolerances suit bodies of about 20 cm at 60 steps a second. These follow the scene's own scale.

use super::RigidWorld;

/// The half-thickness in metres for which Rapier's defaults are made.
const USUAL_THICKNESS: f32 = 0.1;
/// From this restitution up, a scene of few bodies takes four times the steps.
const LOSSLESS: f64 = 0.95;
/// It does so too for a body on a floor that would turn by more than this many radians in a step.
const TOP_TURN: f32 = 0.1;
/// It does so too where a free body is tied to something this many times as heavy.
const MAX_MASS_RATIO: f32 = 30.0;
/// Steps a second, for scenes of up to so many bodies.
const STEP_RATES: [(u64, f64); 4] = [(64, 960.0), (400, 240.0), (3000, 120.0), (u64::MAX, 60.0)];

impl RigidWorld {
    pub(super) fn tune(&mut self, seconds: f64) {
        let own = || self.records().filter(|record| record.proxy.is_none());
        let free = || own().filter(|record| self.body(record.handle).is_dynamic());
        let thinnest = free()
            .map(|record| record.geometry.thickness)
            .fold(USUAL_THICKNESS, f32::min);
        let all_continuous = free().all(|record| record.material.continuous);
        let scale = thinnest / USUAL_THICKNESS;

        // A body takes a time of √(size / g) to fall its own size.
        let haste = scale.sqrt().recip().min(4.0);
        let bodies = self.capacity.max((self.handles.len() - self.proxy_count) as u64);
        let rate = STEP_RATES
            .iter()
            .find(|(most, _)| bodies <= *most)
            .map_or(60.0, |(_, rate)| *rate);
        let rate = (rate * f64::from(haste).round()).min(STEP_RATES[0].1);
        // A body that meets two others in one step loses energy, which in a lossless scene adds up.
        let is_lossless = bodies <= STEP_RATES[0].0 && free().any(|record| record.material.restitution >= LOSSLESS);
        // A contact's lever arm stands still for a step, which lets a top on a floor sink in proportion to the step.
        let is_top = |record| self.spins_faster(record, TOP_TURN * rate as f32) && self.is_resting(record);
        let has_top = bodies <= STEP_RATES[0].0 && free().any(is_top);
        let rate = if is_lossless || has_top { 4.0 * rate } else { rate };
        // A light body passes a load on to its contacts and joints only once a step, so it yields by the step squared.
        let has_light_link = bodies <= STEP_RATES[0].0 && self.tied_mass_ratio > MAX_MASS_RATIO;
        let rate = if has_light_link { 4.0 * STEP_RATES[0].1 } else { rate };
        self.substeps = if free().next().is_none() {
            1
        } else {
            self.settings.substeps.unwrap_or((rate * seconds - 1e-6).ceil() as u32)
        };

        let parameters = &mut self.physics.integration_parameters;
        parameters.dt = (seconds / f64::from(self.substeps)) as f32;
        parameters.num_solver_iterations = self.settings.iterations as usize;
        parameters.normalized_prediction_distance = self
            .settings
            .contact_margin
            .map_or(0.02 * scale, |margin| margin as f32);
        parameters.normalized_allowed_linear_error = 0.005 * scale;
        parameters.normalized_contact_recycle_distance = 0.05 * scale;
        // Reusing contacts pays in crowds only, and makes a rolling ball bump.
        parameters.contact_recycling = bodies > STEP_RATES[1].0;
        parameters.normalized_max_linear_velocity = 5000.0;
        parameters.warmstart_joints = true;
        // Rapier's own sweep backs ours up, and cannot be switched off for one body alone.
        parameters.max_ccd_substeps = all_continuous.into();
        // Contacts are springs, as stiff as the step allows.
        let stiffness = (0.25 / parameters.dt).clamp(30.0, 120.0 * haste);
        parameters.contact_softness.natural_frequency = stiffness;
        parameters.static_contact_softness.natural_frequency = 2.0 * stiffness;
    }
}
