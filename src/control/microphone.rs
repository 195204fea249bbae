//! The microphone or line input, and the modulations that follow it.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use cpal::{
    FromSample, SampleFormat, SizedSample,
    traits::{DeviceTrait, HostTrait, StreamTrait},
};

use super::{DeviceState, analyser::Analyser, mapper::set_number, midi::matches};
use crate::{
    scene::{Edit, Scene, Signal},
    sound::{SAMPLE_RATE, speakers::ends_stream},
};

/// Sound that nobody has taken is dropped after this many samples.
const MAX_WAITING: usize = 1 << 17;
/// The wait before looking for a missing input again. It doubles up to the maximum, since ALSA logs each try.
const MIN_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(60);
/// Levels are rounded to this many steps, so that silence makes no edits.
const STEPS: f64 = 500.0;
const METER: Signal = Signal::InputLevel {
    gain: 1.0,
    release: 0.3,
};

#[derive(Default)]
struct Heard {
    /// Samples a second, while there is an input.
    rate: Option<f64>,
    /// Mixed to one channel.
    samples: VecDeque<f32>,
}

/// The input is closed when this is dropped.
pub struct Microphone {
    heard: Arc<Mutex<Heard>>,
    analysers: Vec<Analyser>,
    pub state: DeviceState,
    /// The peak level, from 0 to 1.
    pub meter: f64,
}

impl Microphone {
    /// Listens to the first input that has `wanted` in its name, or else to the system's choice.
    pub fn open(wanted: Option<String>) -> Self {
        let microphone = Self {
            heard: Arc::default(),
            analysers: Vec::new(),
            state: DeviceState::new("audio input"),
            meter: 0.0,
        };
        let heard = Arc::downgrade(&microphone.heard);
        let state = microphone.state.clone();
        thread::spawn(move || {
            let mut wait = MIN_RETRY;
            while heard.strong_count() > 0 {
                match record(wanted.as_deref(), &heard, &state) {
                    Ok(()) => wait = MIN_RETRY,
                    Err(cause) => state.set(format!("waiting for a device: {cause}")),
                }
                thread::sleep(wait);
                wait = (2 * wait).min(MAX_RETRY);
            }
        });
        microphone
    }

    /// The edits that the sound since the last call makes. With no input, `seconds` of silence are heard.
    pub fn modulate(&mut self, scene: &Scene, seconds: f64) -> Vec<Edit> {
        let mut heard = self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        let rate = heard.rate.unwrap_or(SAMPLE_RATE.into());
        let samples: Vec<f32> = match heard.rate {
            Some(_) => heard.samples.drain(..).collect(),
            None => vec![0.0; (seconds.min(1.0) * rate) as usize],
        };
        drop(heard);
        let live = || scene.modulations.iter().filter(|own| own.signal.is_live());
        let mut earlier = std::mem::take(&mut self.analysers).into_iter();
        for signal in [METER].into_iter().chain(live().map(|own| own.signal.clone())) {
            let kept = earlier.next().filter(|own| own.signal == signal && own.rate == rate);
            self.analysers.push(kept.unwrap_or_else(|| Analyser::new(signal, rate)));
        }
        let mut levels = self.analysers.iter_mut().map(|analyser| analyser.hear(&samples));
        self.meter = levels.next().unwrap_or_default();
        let edits = live().zip(levels).filter_map(|(own, level)| {
            set_number(
                &own.path,
                own.low + (own.high - own.low) * (level * STEPS).round() / STEPS,
                scene,
            )
        });
        edits.collect()
    }
}

/// Records until the input is lost or no longer wanted.
fn record(
    wanted: Option<&str>,
    heard: &Weak<Mutex<Heard>>,
    state: &DeviceState,
) -> Result<(), Box<dyn std::error::Error>> {
    let host = cpal::default_host();
    let name = |device: &cpal::Device| {
        device
            .description()
            .map(|own| own.name().to_owned())
            .unwrap_or_default()
    };
    let device = match wanted {
        None => host.default_input_device().ok_or("there is no input")?,
        Some(wanted) => {
            let devices: Vec<cpal::Device> = host.input_devices()?.collect();
            let names: Vec<String> = devices.iter().map(name).collect();
            let found = devices.into_iter().find(|device| matches(&name(device), wanted));
            found.ok_or_else(|| format!("none has `{wanted}` in its name; there are {names:?}"))?
        }
    };
    let config = device.default_input_config()?;
    let is_lost = Arc::new(AtomicBool::new(false));
    let build = match config.sample_format() {
        SampleFormat::F32 => stream::<f32>,
        SampleFormat::I16 => stream::<i16>,
        SampleFormat::I24 => stream::<cpal::I24>,
        SampleFormat::I32 => stream::<i32>,
        SampleFormat::U8 => stream::<u8>,
        other => return Err(format!("its samples are {other}, which is not read").into()),
    };
    let stream = build(&device, &config.config(), heard.clone(), Arc::clone(&is_lost))?;
    stream.play()?;
    state.set(name(&device));
    while !is_lost.load(Ordering::Relaxed) && heard.strong_count() > 0 {
        thread::sleep(Duration::from_millis(200));
    }
    drop(stream);
    if let Some(heard) = heard.upgrade() {
        *heard.lock().unwrap_or_else(PoisonError::into_inner) = Heard::default();
    }
    Ok(())
}

fn stream<T: SizedSample>(
    device: &cpal::Device,
    config: &cpal::StreamConfig,
    heard: Weak<Mutex<Heard>>,
    is_lost: Arc<AtomicBool>,
) -> Result<cpal::Stream, cpal::BuildStreamError>
where
    f32: FromSample<T>,
{
    let channels = usize::from(config.channels).max(1);
    let rate = config.sample_rate.into();
    let receive = move |data: &[T], _: &cpal::InputCallbackInfo| {
        let Some(heard) = heard.upgrade() else { return };
        let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
        let mix = |frame: &[T]| frame.iter().map(|&sample| f32::from_sample_(sample)).sum::<f32>() / channels as f32;
        heard.rate = Some(rate);
        heard
            .samples
            .extend(data.chunks(channels).map(mix).filter(|sample| sample.is_finite()));
        let surplus = heard.samples.len().saturating_sub(MAX_WAITING);
        heard.samples.drain(..surplus);
    };
    let fail = move |error: cpal::StreamError| {
        is_lost.fetch_or(ends_stream(&error), Ordering::Relaxed);
    };
    device.build_input_stream(config, receive, fail, None)
}
