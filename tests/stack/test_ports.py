import socket

from folkmoot_services.local.servers import free_port


def test_a_port_is_given_out_once_and_a_server_can_then_have_it():
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == len(ports)
    socket.create_server(("127.0.0.1", ports[0])).close()


def test_the_preferred_port_is_kept_unless_something_listens_there():
    port = free_port()
    assert free_port(port) == port
    with socket.create_server(("127.0.0.1", port)):
        assert free_port(port) != port
