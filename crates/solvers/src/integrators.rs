//! Four ways to step x″ = a(x, x′), for any vector type.

use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// First order. It gains energy on an oscillator.
    ExplicitEuler,
    /// First order and symplectic: the position moves by the new velocity.
    SemiImplicitEuler,
    /// Velocity Verlet, of second order: Swope, Andersen, Berens and Wilson (1982), "A Computer Simulation Method for
    /// the Calculation of Equilibrium Constants for the Formation of Physical Clusters of Molecules: Application to
    /// Small Water Clusters". A force that depends on velocity is given an Euler estimate of the new velocity.
    Verlet,
    /// The classical Runge-Kutta method, of fourth order.
    RungeKutta4,
}

impl Method {
    pub const ALL: [Self; 4] = [
        Self::ExplicitEuler,
        Self::SemiImplicitEuler,
        Self::Verlet,
        Self::RungeKutta4,
    ];

    /// The position and velocity a time `h` later.
    pub fn step<V>(self, (x, v): (V, V), h: f64, acceleration: impl Fn(V, V) -> V) -> (V, V)
    where
        V: Copy + Add<Output = V> + Mul<f64, Output = V>,
    {
        let a = acceleration(x, v);
        match self {
            Self::ExplicitEuler => (x + v * h, v + a * h),
            Self::SemiImplicitEuler => (x + (v + a * h) * h, v + a * h),
            Self::Verlet => {
                let next = x + (v + a * (h / 2.0)) * h;
                (next, v + (a + acceleration(next, v + a * h)) * (h / 2.0))
            }
            Self::RungeKutta4 => {
                let derivative = |(dx, dv): (V, V), h: f64| (v + dv * h, acceleration(x + dx * h, v + dv * h));
                let k2 = derivative((v, a), h / 2.0);
                let k3 = derivative(k2, h / 2.0);
                let k4 = derivative(k3, h);
                let next_x = x + (v + (k2.0 + k3.0) * 2.0 + k4.0) * (h / 6.0);
                let next_v = v + (a + (k2.1 + k3.1) * 2.0 + k4.1) * (h / 6.0);
                (next_x, next_v)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spring_after(method: Method, steps: u32, seconds: f64) -> (f64, f64) {
        (0..steps).fold((1.0, 0.0), |state, _| {
            method.step(state, seconds / f64::from(steps), |x, _| -x)
        })
    }

    #[test]
    fn on_a_spring_the_orders_are_1_1_2_and_4() {
        for (method, order) in Method::ALL.into_iter().zip([1.0, 1.0, 2.0, 4.0]) {
            let error = |steps| {
                let (x, v) = spring_after(method, steps, 2.0);
                (x - 2f64.cos()).hypot(v + 2f64.sin())
            };
            let measured = (error(200) / error(400)).log2();
            println!("{method:?}: order {measured:.3}");
            assert!((measured - order).abs() < 0.02);
        }
    }

    #[test]
    fn explicit_euler_gains_energy_by_one_plus_h_squared_a_step() {
        let (x, v) = spring_after(Method::ExplicitEuler, 100, 10.0);
        assert!((x * x + v * v - 1.01f64.powi(100)).abs() < 1e-12);
    }
}
