//! Follows one finger among all that touch the screen. Places are in heights of the screen, from its top left.
//!
//! It works from input events, in their order. The state of the buttons at the end of a slow frame would merge two taps
//! into one, or put a tap where the pointer went next.

use bevy::{
    input::{mouse::MouseButtonInput, touch::TouchPhase},
    prelude::*,
    window::WindowEvent,
};

/// A finger that moves less than this is at rest.
const REST_RADIUS: f32 = 0.01;
/// A touch that rests, or lasts, this long is stuck: a drop of water, or a sticker. It is ignored until it lifts.
const MAX_REST_SECONDS: f64 = 15.0;
const MAX_TOUCH_SECONDS: f64 = 180.0;
/// The mouse counts as a finger with this id while its left button is down.
const MOUSE: u64 = u64::MAX;

#[derive(Debug, PartialEq)]
pub enum Stroke {
    Began(Vec2),
    Held {
        place: Vec2,
        /// The movement since the last stroke.
        by: Vec2,
        /// The seconds for which the finger has been at rest.
        still_for: f64,
    },
    Ended,
}

struct Finger {
    id: u64,
    /// Its place in the last stroke.
    place: Vec2,
    rest_place: Vec2,
    rest_began: f64,
    began: f64,
}

#[derive(Default)]
pub struct Fingers {
    /// The ids and places of the touches that are not stuck, oldest first.
    down: Vec<(u64, Vec2)>,
    active: Option<Finger>,
    cursor: Option<Vec2>,
    strokes: Vec<Stroke>,
}

impl Fingers {
    /// The strokes that a frame's events make. `locate` gives the place of a position in a window.
    pub fn follow<'a>(
        &mut self,
        events: impl IntoIterator<Item = &'a WindowEvent>,
        locate: impl Fn(Entity, Vec2) -> Vec2,
        now: f64,
    ) -> Vec<Stroke> {
        for event in events {
            match event {
                WindowEvent::TouchInput(touch) => match touch.phase {
                    TouchPhase::Started => self.press(touch.id, locate(touch.window, touch.position), now),
                    TouchPhase::Moved => self.move_to(touch.id, locate(touch.window, touch.position)),
                    TouchPhase::Ended | TouchPhase::Canceled => self.lift(touch.id, now),
                },
                WindowEvent::CursorMoved(moved) => {
                    let place = locate(moved.window, moved.position);
                    self.cursor = Some(place);
                    self.move_to(MOUSE, place);
                }
                WindowEvent::CursorLeft(_) => self.lift(MOUSE, now),
                WindowEvent::MouseButtonInput(MouseButtonInput {
                    button: MouseButton::Left,
                    state,
                    ..
                }) => match self.cursor {
                    Some(place) if state.is_pressed() => self.press(MOUSE, place, now),
                    _ => self.lift(MOUSE, now),
                },
                _ => {}
            }
        }
        self.hold(now);
        if let Some(finger) = &self.active
            && (now - finger.rest_began >= MAX_REST_SECONDS || now - finger.began >= MAX_TOUCH_SECONDS)
        {
            self.remove(finger.id, now);
        }
        std::mem::take(&mut self.strokes)
    }

    fn press(&mut self, id: u64, place: Vec2, now: f64) {
        // The system may have lost the end of an earlier touch with this id.
        self.remove(id, now);
        self.down.push((id, place));
        self.activate_oldest(now);
    }

    fn move_to(&mut self, id: u64, place: Vec2) {
        if let Some(touch) = self.down.iter_mut().find(|touch| touch.0 == id) {
            touch.1 = place;
        }
    }

    fn lift(&mut self, id: u64, now: f64) {
        // The movement and the time since the last frame still count.
        if self.active.as_ref().is_some_and(|finger| finger.id == id) {
            self.hold(now);
        }
        self.remove(id, now);
    }

    fn remove(&mut self, id: u64, now: f64) {
        self.down.retain(|touch| touch.0 != id);
        if self.active.take_if(|finger| finger.id == id).is_some() {
            self.strokes.push(Stroke::Ended);
            self.activate_oldest(now);
        }
    }

    fn activate_oldest(&mut self, now: f64) {
        if self.active.is_none()
            && let Some(&(id, place)) = self.down.first()
        {
            self.active = Some(Finger {
                id,
                place,
                rest_place: place,
                rest_began: now,
                began: now,
            });
            self.strokes.push(Stroke::Began(place));
        }
    }

    /// Reports where the active finger, which is always the oldest, is now.
    fn hold(&mut self, now: f64) {
        let Some(finger) = &mut self.active else { return };
        let Some(&(_, place)) = self.down.first() else { return };
        if place.distance(finger.rest_place) > REST_RADIUS {
            finger.rest_place = place;
            finger.rest_began = now;
        }
        self.strokes.push(Stroke::Held {
            place,
            by: place - finger.place,
            still_for: now - finger.rest_began,
        });
        finger.place = place;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TouchPhase::{Ended, Moved, Started};

    const HERE: Vec2 = Vec2::splat(0.25);
    const THERE: Vec2 = Vec2::splat(0.75);

    fn frame(fingers: &mut Fingers, now: f64, touches: &[(TouchPhase, u64, Vec2)]) -> Vec<Stroke> {
        let event = |&(phase, id, position)| {
            WindowEvent::TouchInput(TouchInput {
                phase,
                position,
                id,
                window: Entity::PLACEHOLDER,
                force: None,
            })
        };
        let events: Vec<WindowEvent> = touches.iter().map(event).collect();
        fingers.follow(&events, |_, position| position, now)
    }

    fn resting(place: Vec2, still_for: f64) -> Stroke {
        Stroke::Held {
            place,
            by: Vec2::ZERO,
            still_for,
        }
    }

    fn tap(place: Vec2) -> [Stroke; 3] {
        [Stroke::Began(place), resting(place, 0.0), Stroke::Ended]
    }

    #[test]
    fn a_stuck_touch_is_passed_over_and_others_work_beside_it() {
        let fingers = &mut Fingers::default();
        assert_eq!(frame(fingers, 0.0, &[(Started, 1, HERE)])[0], Stroke::Began(HERE));
        let trembling = frame(fingers, 14.0, &[(Moved, 1, HERE + 0.002)]);
        assert!(matches!(trembling[..], [Stroke::Held { still_for: 14.0, .. }]));
        assert_eq!(frame(fingers, 16.0, &[]).last(), Some(&Stroke::Ended));
        assert_eq!(frame(fingers, 17.0, &[(Moved, 1, HERE)]), []);
        assert_eq!(
            frame(fingers, 18.0, &[(Started, 2, THERE), (Ended, 2, THERE)]),
            tap(THERE)
        );
        assert_eq!(frame(fingers, 20.0, &[(Ended, 1, HERE)]), []);
        assert_eq!(frame(fingers, 21.0, &[(Started, 1, HERE)])[0], Stroke::Began(HERE));
    }

    #[test]
    fn every_tap_within_one_frame_counts_at_its_own_place() {
        let touches = [
            (Started, 1, HERE),
            (Ended, 1, HERE),
            (Started, 1, THERE),
            (Ended, 1, THERE),
        ];
        let strokes = frame(&mut Fingers::default(), 0.0, &touches);
        assert_eq!(strokes[..3], tap(HERE));
        assert_eq!(strokes[3..], tap(THERE));
    }

    #[test]
    fn a_press_that_ends_during_a_slow_frame_has_lasted_until_then() {
        let fingers = &mut Fingers::default();
        frame(fingers, 0.0, &[(Started, 1, HERE)]);
        assert_eq!(
            frame(fingers, 4.0, &[(Ended, 1, HERE)]),
            [resting(HERE, 4.0), Stroke::Ended]
        );
    }

    #[test]
    fn a_second_finger_waits_until_the_first_lifts() {
        let fingers = &mut Fingers::default();
        frame(fingers, 0.0, &[(Started, 1, HERE)]);
        assert_eq!(frame(fingers, 1.0, &[(Started, 2, THERE)]), [resting(HERE, 1.0)]);
        assert_eq!(
            frame(fingers, 2.0, &[(Ended, 1, HERE)])[1..3],
            [Stroke::Ended, Stroke::Began(THERE)]
        );
    }
}
