use super::{
    actor::{self, Actor, World},
    clock::Clock,
    cues::CuePlayer,
    hash::StateHash,
};
use crate::scene::{Edit, Path, Scene};

/// Notices that nobody takes are dropped past this many.
const MOST_NOTICES: usize = 16;

/// A running scene. The window, `sim` and `record` all drive this one type.
pub struct Simulation {
    /// The author's scene with the cues' changes laid over it.
    live: Scene,
    world: World,
    /// One for each object of `live`, in the same order.
    members: Vec<Member>,
    cues: CuePlayer,
    builds: u64,
    notices: Vec<String>,
}

pub struct Member {
    pub name: String,
    /// Changes when the object is built again.
    pub build: u64,
    pub actor: Box<dyn Actor>,
}

impl Simulation {
    pub fn new(scene: Scene) -> Self {
        let world = World { clock: Clock::new(scene.tick_rate), gravity: scene.gravity };
        let mut cues = CuePlayer::default();
        cues.schedule(&scene.cues, &world.clock, 0);
        let mut simulation = Self { live: scene, world, members: Vec::new(), cues, builds: 0, notices: Vec::new() };
        simulation.play_cues(vec![Path::default()]);
        simulation
    }

    pub fn scene(&self) -> &Scene {
        &self.live
    }

    pub fn clock(&self) -> &Clock {
        &self.world.clock
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn metrics(&self, member: &Member) -> Vec<(&'static str, f64)> {
        member.actor.metrics(&self.world)
    }

    /// What the user should be told, since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Applies edits, between two ticks.
    pub fn edit(&mut self, edits: Vec<Edit>) {
        let changed: Vec<Path> = edits.iter().map(Edit::path).collect();
        for (edit, path) in edits.into_iter().zip(&changed) {
            self.cues.release(path);
            if let Err(refusal) = self.live.apply(edit) {
                self.notices.push(format!("a cue has changed this, so the edit shows after a restart: {refusal}"));
            }
        }
        if changed.iter().any(|path| path.is_under("cues") || path.is_under("tick_rate")) {
            self.world.clock.set_rate(self.live.tick_rate);
            self.cues.schedule(&self.live.cues, &self.world.clock, self.world.clock.tick + 1);
        }
        self.follow(&changed);
    }

    pub fn tick(&mut self) {
        self.move_to(self.world.clock.tick + 1);
    }

    /// Runs up to `tick`, leaping wherever formulas allow.
    pub fn run_to(&mut self, tick: u64) {
        while self.world.clock.tick < tick {
            self.move_to(self.farthest_leap().min(tick));
        }
    }

    /// The farthest tick that one step can reach.
    pub fn farthest_leap(&self) -> u64 {
        let clock = &self.world.clock;
        let can_leap = self.members.iter().all(|member| member.actor.is_closed_form());
        if can_leap { self.cues.next_busy_tick(clock) } else { clock.tick + 1 }
    }

    fn move_to(&mut self, tick: u64) {
        self.world.clock.tick = tick;
        for member in &mut self.members {
            member.actor.advance(&mut self.world);
        }
        self.play_cues(Vec::new());
    }

    fn play_cues(&mut self, mut changed: Vec<Path>) {
        self.cues.play(&mut self.live, &self.world.clock, &mut changed, &mut self.notices);
        self.notices.truncate(MOST_NOTICES);
        self.follow(&changed);
    }

    /// Brings the objects into line with the live scene, which has changed at these paths.
    fn follow(&mut self, changed: &[Path]) {
        let is_physical = |path: &Path| !path.is_under("camera") && !path.is_under("look");
        if !changed.iter().any(is_physical) {
            return;
        }
        self.world.gravity = self.live.gravity;
        self.members.retain(|member| self.live.objects.get(&member.name).is_some());
        for (place, (name, object)) in self.live.objects.iter().enumerate() {
            let touches = |path: &Path| is_physical(path) && path.object_name().is_none_or(|changed| changed == name);
            let kept = self.members.get_mut(place).filter(|member| member.name == name);
            let exists = kept.is_some();
            if kept.is_some_and(|member| !changed.iter().any(touches) || member.actor.retune(object, &mut self.world)) {
                continue;
            }
            if exists {
                self.members.remove(place);
            }
            self.builds += 1;
            let actor = actor::build(object, &mut self.world);
            self.members.insert(place, Member { name: name.into(), build: self.builds, actor });
        }
        self.members.truncate(self.live.objects.0.len());
    }

    pub fn state_hash(&self) -> String {
        let mut hash = StateHash::new();
        hash.whole(self.world.clock.tick);
        for member in &self.members {
            for point in member.actor.points() {
                hash.whole(point.index);
                hash.vector(point.position);
                point.rotation.to_array().into_iter().for_each(|part| hash.number(part.into()));
            }
            member.actor.hash(&mut hash);
        }
        format!("{:016x}", hash.0)
    }
}
