fluorite_room(graph PUBLIC fluorite_ir PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
