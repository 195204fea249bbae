//! What a visitor's finger does: sliders, grabs, the camera and the keypad. Places are in heights of the screen, from its top left.

use bevy::{math::DVec2, prelude::*, window::WindowEvent};

use super::{
    Calibration, FAREWELL, Outputs, Show,
    fingers::{Fingers, Stroke},
    print_line,
};
use crate::{
    scene::{Edit, Event, Value, playlist::Slider},
    sim::Aim,
    view::{Exhibit, Viewpoint},
};

/// A finger is wider than a pointer.
const AIM: Aim = Aim {
    least_angle: 0.025,
    prefers_liquid: false,
};
const DEGREES_PER_HEIGHT: f32 = 120.0;
/// The side of a top corner, as a share of the screen's shorter side.
const CORNER_SIZE: f32 = 0.1;
/// Holding a top corner for this long opens the keypad.
const LONG_PRESS_SECONDS: f64 = 3.0;
/// The keypad goes away after this many seconds untouched.
const KEYPAD_SECONDS: f64 = 15.0;

#[derive(Clone, Copy, Default)]
enum Gesture {
    #[default]
    None,
    Corner,
    Slider(usize),
    /// Holds an object at this depth in front of the camera.
    Grab(f64),
    Orbit,
}

#[derive(Default)]
pub struct Visitor {
    fingers: Fingers,
    gesture: Gesture,
    /// When the scene was last touched.
    touched: Option<f64>,
    pub keypad: Option<Keypad>,
}

pub struct Keypad {
    /// The digits so far.
    pub entered: String,
    /// When it was last touched.
    touched: f64,
}

/// Where the controls are on a screen of this width.
#[derive(Clone, Copy)]
pub struct Layout(pub f32);

impl Layout {
    /// The screen's shorter side.
    pub fn unit(self) -> f32 {
        self.0.min(1.0)
    }

    /// A slider's track: side by side, or on a tall screen one above another.
    pub fn slider(self, index: usize, count: usize) -> Rect {
        let unit = self.unit();
        let index = index as f32;
        let count = count as f32;
        let (pitch, column, row) = if self.0 >= 1.0 {
            ((self.0 / count).min(0.7), index - (count - 1.0) / 2.0, 0.0)
        } else {
            (self.0, 0.0, count - 1.0 - index)
        };
        Rect::from_center_size(
            Vec2::new(self.0 / 2.0 + column * pitch, 1.0 - unit * (0.08 + 0.14 * row)),
            Vec2::new(0.78 * pitch, 0.0),
        )
    }

    fn is_in_corner(self, place: Vec2) -> bool {
        let from_side = place.x.min(self.0 - place.x);
        place.y.max(from_side) < CORNER_SIZE * self.unit()
    }

    /// The keypad's digits, as on a telephone.
    pub fn keys(self) -> impl Iterator<Item = (char, Rect)> {
        let places = (0..9u8)
            .map(|key| Vec2::new((key % 3).into(), (key / 3).into()))
            .chain([Vec2::new(1.0, 3.0)]);
        let area = move |place: Vec2| {
            Rect::from_center_size(
                Vec2::new(self.0 / 2.0, 0.5) + (place - Vec2::new(1.0, 1.2)) * 0.16 * self.unit(),
                Vec2::splat(0.14 * self.unit()),
            )
        };
        "1234567890".chars().zip(places.map(area))
    }
}

impl Visitor {
    pub fn untouched_for(&self, now: f64) -> Option<f64> {
        self.touched.map(|then| now - then)
    }

    /// Forgets the touch of the old scene when a new one loads. A long press goes on.
    pub fn reset(&mut self) {
        self.touched = None;
        if !matches!(self.gesture, Gesture::Corner) {
            self.gesture = Gesture::None;
        }
    }

    /// Returns whether the PIN is now entered.
    fn press_key(&mut self, place: Vec2, layout: Layout, pin: &str, now: f64) -> bool {
        // A touch beside the keys closes the keypad, and so does a wrong PIN: each try costs a long press.
        let Some(mut keypad) = self.keypad.take() else {
            return false;
        };
        let Some((digit, _)) = layout.keys().find(|(_, area)| area.contains(place)) else {
            return false;
        };
        keypad.entered.push(digit);
        if keypad.entered.len() >= pin.len() {
            return keypad.entered == pin;
        }
        keypad.touched = now;
        self.keypad = Some(keypad);
        false
    }

    fn touch(
        &mut self,
        stroke: Stroke,
        layout: Layout,
        sliders: &[Slider],
        exhibit: &mut Exhibit,
        viewpoint: &Viewpoint,
    ) {
        let sight = |place: Vec2| {
            viewpoint.sight(DVec2::new(
                (2.0 * place.x / layout.0 - 1.0).into(),
                (1.0 - 2.0 * place.y).into(),
            ))
        };
        let edit = match (stroke, self.gesture) {
            (Stroke::Began(place), _) => {
                let is_on = |&index: &usize| {
                    layout
                        .slider(index, sliders.len())
                        .inflate(0.06 * layout.unit())
                        .contains(place)
                };
                let pick = exhibit
                    .playback
                    .pick(viewpoint.eye(), sight(place), AIM)
                    .filter(|pick| pick.can_be_held);
                if let Some(index) = (0..sliders.len()).find(is_on) {
                    self.gesture = Gesture::Slider(index);
                    slide(&sliders[index], layout.slider(index, sliders.len()), place, exhibit)
                } else {
                    self.gesture = pick.as_ref().map_or(Gesture::Orbit, |pick| Gesture::Grab(pick.depth));
                    pick.map(|pick| {
                        let position = viewpoint.eye() + sight(place) * pick.depth;
                        Edit::Do(Event::Grab {
                            object: pick.object,
                            index: pick.index as u32,
                            position,
                            pull: 0.0,
                        })
                    })
                }
            }
            (Stroke::Held { by: Vec2::ZERO, .. }, _) => None,
            (Stroke::Held { place, .. }, Gesture::Slider(index)) => sliders
                .get(index)
                .and_then(|slider| slide(slider, layout.slider(index, sliders.len()), place, exhibit)),
            (Stroke::Held { place, .. }, Gesture::Grab(depth)) => Some(Edit::Do(Event::Drag {
                position: viewpoint.eye() + sight(place) * depth,
            })),
            (Stroke::Held { by, .. }, Gesture::Orbit) => {
                let mut camera = exhibit.camera();
                camera.azimuth_deg -= f64::from(by.x * DEGREES_PER_HEIGHT);
                // Never under the floor, unless it was there.
                camera.elevation_deg = (camera.elevation_deg + f64::from(by.y * DEGREES_PER_HEIGHT))
                    .clamp(camera.elevation_deg.min(2.0), 90.0);
                exhibit.free_camera = Some(camera);
                None
            }
            (Stroke::Ended, Gesture::Grab(_)) => Some(Edit::Do(Event::Release)),
            _ => None,
        };
        exhibit.playback.edit(Vec::from_iter(edit));
    }
}

fn slide(slider: &Slider, track: Rect, place: Vec2, exhibit: &Exhibit) -> Option<Edit> {
    let share = f64::from(((place.x - track.min.x) / track.width()).clamp(0.0, 1.0));
    Some(Edit::Set(
        exhibit.scene().path(&slider.path).ok()?,
        Value::Number(slider.left + (slider.right - slider.left) * share),
    ))
}

/// Leaves on Ctrl+Shift+Q. Ctrl+Shift+C is for calibration, and Ctrl+Shift+M for the monitor of what arrives.
pub(super) fn read_keys(
    keys: Res<ButtonInput<KeyCode>>,
    mut calibration: ResMut<Calibration>,
    mut exits: MessageWriter<AppExit>,
) {
    use KeyCode::*;
    // On a slow machine, a press can be over within one frame.
    let was_down = |codes: [KeyCode; 2]| keys.any_pressed(codes) || keys.any_just_released(codes);
    let is_chord = |key: KeyCode| {
        keys.just_pressed(key) && was_down([ControlLeft, ControlRight]) && was_down([ShiftLeft, ShiftRight])
    };
    calibration.is_open ^= is_chord(KeyC);
    calibration.shows_monitor ^= is_chord(KeyM);
    if is_chord(KeyQ) {
        leave(&mut exits);
    }
}

pub(super) fn read_touches(
    mut show: ResMut<Show>,
    mut exhibit: ResMut<Exhibit>,
    viewpoint: Res<Viewpoint>,
    real: Res<Time<Real>>,
    mut events: MessageReader<WindowEvent>,
    outputs: Res<Outputs>,
    windows: Query<&Window>,
    mut exits: MessageWriter<AppExit>,
) {
    let Show {
        visitor,
        programme,
        turns,
        ..
    } = &mut *show;
    let now = real.elapsed_secs_f64();
    let playlist = &programme.playlist;
    let layout = Layout(outputs.aspect_ratio());
    let locate = |window: Entity, position: Vec2| {
        let size = windows.get(window).map_or(Vec2::ONE, Window::size);
        outputs.source_at(window, position / size) * Vec2::new(layout.0, 1.0)
    };
    for stroke in visitor.fingers.follow(events.read(), locate, now) {
        match (stroke, visitor.gesture, &playlist.pin) {
            (Stroke::Began(place), _, Some(pin)) if visitor.keypad.is_some() => {
                visitor.gesture = Gesture::None;
                if visitor.press_key(place, layout, pin, now) {
                    leave(&mut exits);
                }
            }
            (Stroke::Began(place), _, Some(_)) if layout.is_in_corner(place) => visitor.gesture = Gesture::Corner,
            (Stroke::Held { place, still_for, .. }, Gesture::Corner, _)
                if layout.is_in_corner(place) && still_for >= LONG_PRESS_SECONDS =>
            {
                visitor.keypad = Some(Keypad {
                    entered: String::new(),
                    touched: now,
                });
                visitor.gesture = Gesture::None;
            }
            (Stroke::Held { .. } | Stroke::Ended, Gesture::Corner | Gesture::None, _) => {}
            (stroke, ..) if playlist.touch && turns.is_playing() => {
                visitor.touched = Some(now);
                let sliders = &exhibit.scene().sliders.clone();
                visitor.touch(stroke, layout, sliders, &mut exhibit, &viewpoint);
            }
            _ => visitor.gesture = Gesture::None,
        }
    }
    // This comes after the touches, which may have waited through a slow frame.
    visitor.keypad.take_if(|keypad| now - keypad.touched > KEYPAD_SECONDS);
}

fn leave(exits: &mut MessageWriter<AppExit>) {
    print_line(FAREWELL);
    exits.write(AppExit::Success);
}
