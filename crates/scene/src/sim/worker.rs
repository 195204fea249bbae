//! The thread that ticks a scene which is too heavy for a frame. The simulation moves to it and back, and is never copied.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex, PoisonError,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{Simulation, frame::Frame};

struct Job {
    simulation: Simulation,
    scene_size: f32,
}

pub struct Ticked {
    pub simulation: Simulation,
    pub frame: Option<Frame>,
    pub tick_time: Duration,
}

/// Its thread ends when it is dropped.
pub struct Worker {
    jobs: Sender<Job>,
    /// The lock only makes this `Sync`, as a resource must be.
    results: Mutex<Receiver<Result<Ticked, String>>>,
}

impl Worker {
    pub fn spawn() -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (done, results) = mpsc::channel();
        thread::Builder::new().name("simulation".into()).spawn(move || {
            for job in queue {
                let result = panic::catch_unwind(AssertUnwindSafe(|| tick(job))).map_err(|payload| {
                    let text = payload.downcast_ref::<String>().map(String::as_str);
                    text.or(payload.downcast_ref::<&str>().copied())
                        .unwrap_or("it gave no reason")
                        .to_owned()
                });
                if done.send(result).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self {
            jobs,
            results: Mutex::new(results),
        })
    }

    /// Starts one tick, after which the thread publishes a frame.
    pub fn start_tick(&self, simulation: Simulation, scene_size: f32) {
        // Where the thread has ended, `wait` says so.
        self.jobs.send(Job { simulation, scene_size }).ok();
    }

    /// The outcome of the tick, if it ends in time. An error is why it failed.
    pub fn wait(&mut self, patience: Duration) -> Option<Result<Ticked, String>> {
        match self
            .results
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .recv_timeout(patience)
        {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err("its thread has ended".into())),
        }
    }
}

fn tick(
    Job {
        mut simulation,
        scene_size,
    }: Job,
) -> Ticked {
    let began = Instant::now();
    simulation.tick();
    let tick_time = began.elapsed();
    let frame = simulation.publish(scene_size);
    Ticked {
        simulation,
        frame,
        tick_time,
    }
}
