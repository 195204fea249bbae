//! Of all that presses on the screen, the one finger that counts.

use bevy::math::Vec2;

/// A finger that stays within this share of the screen's height for so many seconds is stuck: a drop of water, or a
/// sticker. So is one that never lifts.
const STUCK: (f32, f64) = (0.01, 15.0);
const LONGEST: f64 = 180.0;

#[derive(Debug, PartialEq)]
pub enum Stroke {
    Began(Vec2),
    /// With the way that it has come in this frame, and the seconds since it last really moved.
    Held {
        place: Vec2,
        by: Vec2,
        still_for: f64,
    },
    Ended,
}

struct Finger {
    id: u64,
    place: Vec2,
    /// Where and when it last really moved.
    rest: (Vec2, f64),
    began: f64,
}

#[derive(Default)]
pub struct Fingers {
    active: Option<Finger>,
    /// Those that are passed over until they lift.
    stuck: Vec<u64>,
}

impl Fingers {
    /// `down` are all that press now, with their places in heights of the screen.
    pub fn follow(&mut self, now: f64, down: &[(u64, Vec2)]) -> Option<Stroke> {
        self.stuck.retain(|id| down.iter().any(|finger| finger.0 == *id));
        let Some(finger) = &mut self.active else {
            let &(id, place) = down.iter().find(|finger| !self.stuck.contains(&finger.0))?;
            self.active = Some(Finger {
                id,
                place,
                rest: (place, now),
                began: now,
            });
            return Some(Stroke::Began(place));
        };
        if let Some(&(id, place)) = down.iter().find(|own| own.0 == finger.id) {
            if place.distance(finger.rest.0) > STUCK.0 {
                finger.rest = (place, now);
            }
            if now - finger.rest.1 < STUCK.1 && now - finger.began < LONGEST {
                let by = place - std::mem::replace(&mut finger.place, place);
                return Some(Stroke::Held {
                    place,
                    by,
                    still_for: now - finger.rest.1,
                });
            }
            self.stuck.push(id);
        }
        self.active = None;
        Some(Stroke::Ended)
    }
}

#[test]
fn a_stuck_touch_is_passed_over_and_others_work_beside_it() {
    let (mut fingers, drop, finger) = (Fingers::default(), (1, Vec2::splat(0.3)), (2, Vec2::splat(0.6)));
    assert_eq!(fingers.follow(0.0, &[drop]), Some(Stroke::Began(drop.1)));
    assert!(matches!(
        fingers.follow(14.0, &[(1, drop.1 + 0.002)]),
        Some(Stroke::Held { still_for: 14.0, .. })
    ));
    assert_eq!(
        [16.0, 17.0].map(|now| fingers.follow(now, &[drop])),
        [Some(Stroke::Ended), None]
    );
    assert_eq!(fingers.follow(18.0, &[drop, finger]), Some(Stroke::Began(finger.1)));
    assert_eq!(
        [19.0, 20.0].map(|now| fingers.follow(now, &[])),
        [Some(Stroke::Ended), None]
    );
    assert_eq!(fingers.follow(21.0, &[drop]), Some(Stroke::Began(drop.1)));
}
