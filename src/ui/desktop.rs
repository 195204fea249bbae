//! What a window needs of the desktop, and Bevy does not see to.

use bevy::{
    ecs::system::NonSendMarker,
    prelude::*,
    window::{OnMonitor, WindowCreated},
    winit::WINIT_WINDOWS,
};

pub fn plugin(app: &mut App) {
    app.add_observer(outlive_monitor).add_systems(Update, set_icon);
    #[cfg(target_os = "macos")]
    app.add_systems(Update, ask_before_quitting.run_if(on_message::<WindowCreated>));
}

/// Bevy despawns the windows that are related to a monitor, when that is unplugged or switched off.
fn outlive_monitor(relation: On<Insert, OnMonitor>, mut commands: Commands) {
    commands.entity(relation.entity).try_remove::<OnMonitor>();
}

fn set_icon(mut created: MessageReader<WindowCreated>, _main_thread: NonSendMarker) -> Result {
    for WindowCreated { window } in created.read() {
        let picture = image::load_from_memory(include_bytes!("../../assets/icon.png"))?.thumbnail(64, 64);
        let icon = winit::window::Icon::from_rgba(picture.into_rgba8().into_raw(), 64, 64)?;
        WINIT_WINDOWS.with_borrow(|windows| {
            windows
                .get_window(*window)
                .map(|window| window.set_window_icon(Some(icon)))
        });
    }
    Ok(())
}

/// winit's Quit, with its Cmd+Q, ends the program at once. This has it ask the window to close.
#[cfg(target_os = "macos")]
fn ask_before_quitting(_main_thread: NonSendMarker) {
    use objc2::{MainThreadMarker, sel};
    let application = MainThreadMarker::new().map(objc2_app_kit::NSApplication::sharedApplication);
    let Some(bar) = application.and_then(|application| application.mainMenu()) else {
        return;
    };
    let menus = (0..bar.numberOfItems()).filter_map(|index| bar.itemAtIndex(index)?.submenu());
    for menu in menus {
        let items = (0..menu.numberOfItems()).filter_map(|index| menu.itemAtIndex(index));
        for item in items.filter(|item| item.action() == Some(sel!(terminate:))) {
            // SAFETY: every window answers this selector, with the sender as its one argument.
            unsafe { item.setAction(Some(sel!(performClose:))) };
        }
    }
}

#[test]
fn a_window_outlives_its_monitor() {
    let mut world = World::new();
    world.add_observer(outlive_monitor);
    let monitor = world.spawn_empty().id();
    let window = world.spawn((Window::default(), OnMonitor(monitor))).id();
    world.flush();
    world.despawn(monitor);
    assert!(world.get::<Window>(window).is_some());
}
