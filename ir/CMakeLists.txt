fluorite_room(ir PUBLIC fmt::fmt)
