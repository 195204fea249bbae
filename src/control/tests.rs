use std::net::{Ipv6Addr, UdpSocket};

use rosc::{OscMessage, OscPacket};

use super::{midi::Parser, *};
use crate::{
    scene::{Origin, Source},
    sim::history::{BUDGET, History},
};

const SCENE: &str = r#"(
    objects: {"wave": PendulumWave(count: 2, amplitude_deg: 10)},
    actions: {"dim": (cues: [(path: "wave.glow", to: 0)])},
    mappings: [
        (source: Knob(number: 7), path: "wave.amplitude_deg", low: 10, high: 50, smoothing: 0.3),
        (source: Knob(number: 8, channel: 2), path: "wave.show_rods"),
        (source: Osc(address: "/xy", argument: 1, max: 100), path: "wave.spacing", low: 0.1, high: 0.5, curve: In, smoothing: 0),
        (source: Note(number: 36), do: Action(name: "dim")),
        (source: Note(number: 37), do: Next),
    ],
)"#;

struct Desk {
    controls: Controls,
    playback: Playback,
}

impl Desk {
    fn new(options: Options) -> Self {
        let scene = Source::from_text(Origin::Preset("test"), SCENE.into()).unwrap().scene;
        let mut controls = Controls::open(&options).unwrap();
        // A real device must not join in.
        controls.midi = Some(DeviceState::new("MIDI"));
        Self {
            controls,
            playback: Playback::new(scene),
        }
    }

    fn play(&mut self, bytes: &[u8], seconds: f64) -> Option<Switch> {
        Parser::default().feed(bytes, &self.controls.inbox);
        self.controls.answer(&mut self.playback, seconds, true)
    }

    fn get(&self, path: &str) -> crate::scene::Value {
        let scene = self.playback.scene();
        scene.get(&scene.path(path).unwrap()).unwrap().0
    }

    fn number(&self, path: &str) -> f64 {
        self.get(path).number().unwrap()
    }
}

#[test]
fn a_knob_glides_its_parameter_and_a_performance_keeps_that() {
    let mut desk = Desk::new(Options::default());
    let start = desk.playback.scene().clone();
    desk.playback.history = Some(History::new(desk.playback.simulation(), BUDGET));
    desk.play(&[0xb3, 7, 127], 0.1);
    assert!((desk.number("wave.amplitude_deg") - (50.0 - 40.0 * (-1f64).exp())).abs() < 1e-9);
    desk.play(&[], 1.0);
    assert_eq!(desk.number("wave.amplitude_deg"), 50.0);
    assert!(!desk.controls.is_busy());
    let cues = desk.playback.history.as_ref().unwrap().performance(&start).cues;
    assert_eq!((cues.len(), cues[1].to.0.as_str()), (2, "50"));
}

#[test]
fn channels_switches_and_notes_do_what_they_are_mapped_to() {
    let mut desk = Desk::new(Options::default());
    desk.play(&[0xb0, 8, 0], 0.1);
    assert_eq!(desk.get("wave.show_rods"), crate::scene::Value::Bool(true));
    desk.play(&[0xb1, 8, 0], 0.1);
    assert_eq!(desk.get("wave.show_rods"), crate::scene::Value::Bool(false));
    assert_eq!(desk.play(&[0x90, 36, 90, 0x80, 36, 0], 0.1), None);
    assert_eq!(desk.number("wave.glow"), 0.0);
    assert_eq!(desk.play(&[0x90, 37, 90], 0.1), Some(Switch::By(1)));
    assert_eq!(desk.play(&[0x90, 37, 0], 0.1), None);
}

#[test]
fn osc_is_mapped_as_midi_is_under_both_names_of_this_machine() {
    let mut desk = Desk::new(Options {
        osc: osc::address("0").ok(),
        ..Options::default()
    });
    let port = desk.controls.osc.unwrap().port();
    let senders = [
        UdpSocket::bind("127.0.0.1:0"),
        UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)),
    ];
    for (sender, (level, spacing)) in senders.into_iter().flatten().zip([(50, 0.2), (500, 0.5)]) {
        let message = OscMessage {
            addr: "/xy".into(),
            args: vec![0.into(), level.into()],
        };
        let packet = rosc::encoder::encode(&OscPacket::Message(message)).unwrap();
        sender
            .send_to(&packet, (sender.local_addr().unwrap().ip(), port))
            .unwrap();
        let began = Instant::now();
        while desk.controls.inbox.is_empty() && began.elapsed().as_secs() < 60 {
            std::thread::yield_now();
        }
        desk.play(&[], 0.01);
        assert!((desk.number("wave.spacing") - spacing).abs() < 1e-12);
    }
}

#[test]
fn notes_and_impacts_are_sent_out() {
    let listener = UdpSocket::bind("127.0.0.1:0").unwrap();
    listener.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let text =
        r#"(objects: {"floor": Ground, "ball": Body(position: (0, 1.1, 0))}, notes: [(trigger: Impacts, octaves: 0)])"#;
    let mut playback = Playback::new(Source::from_text(Origin::Preset("test"), text.into()).unwrap().scene);
    playback.ear = Some(default());
    playback.impacts = Some(Vec::new());
    playback.advance_to(0.5, None);
    let outgoing = Outgoing::open(listener.local_addr().ok(), None).unwrap();
    outgoing.send(&playback.ear.unwrap().notes, &playback.impacts.unwrap());
    let [note, impact] = [(); 2].map(|()| {
        let mut bytes = [0; 200];
        let length = listener.recv(&mut bytes).unwrap();
        let OscPacket::Message(message) = rosc::decoder::decode_udp(&bytes[..length]).unwrap().1 else {
            panic!()
        };
        message
    });
    assert_eq!((note.addr.as_str(), &note.args[0]), ("/note", &57.into()));
    assert!(impact.addr == "/impact" && impact.args[..2].contains(&"ball".into()));
    // After a fall of one metre.
    assert!((inbox::number(&impact.args[2]).unwrap() - 4.43).abs() < 0.2);
}
