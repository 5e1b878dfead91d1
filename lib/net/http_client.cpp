#include "lib/net/http_client.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "lib/net/deadline.hpp"
#include "lib/net/dial.hpp"

namespace ibmedic::net {
namespace {

namespace http = boost::beast::http;

std::string base64(const std::string& text) {
  std::string encoded((4 * text.size() / 3) + 4, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(text.data()),
                                 static_cast<int>(text.size())));
  return encoded;
}

template <typename Stream>
Task<> exchange(Stream& stream, HttpRequest own, HttpAnswer& result) {
  http::request<http::string_body> request(http::string_to_verb(own.method), own.url.path, 11,
                                           std::move(own.body));
  request.set(http::field::host, own.url.authority());
  request.set(http::field::content_type, own.content_type);
  if (!own.authorization.empty()) {
    request.set(http::field::authorization, own.authorization);
  }
  request.prepare_payload();
  co_await http::async_write(stream, request, asio::use_awaitable);
  boost::beast::flat_buffer buffer;
  http::response<http::string_body> answer;
  co_await http::async_read(stream, buffer, answer, asio::use_awaitable);
  result = {answer.result_int(), std::move(answer.body())};
}

}  // namespace

std::string basic_authorization(const std::string& credentials) {
  return credentials.empty() ? "" : "Basic " + base64(credentials);
}

Task<HttpAnswer> send_request(Worker resolver, HttpRequest request, Instant deadline) {
  const Url url = request.url;
  HttpAnswer answer;
  Tcp::socket socket = co_await dial_tcp(resolver, url.host, url.port, deadline);
  if (!url.tls) {
    co_await within(socket, deadline, exchange(socket, std::move(request), answer));
    co_return answer;
  }
  asio::ssl::context context(asio::ssl::context::tls_client);
  if (request.ca_file.empty()) {
    context.set_default_verify_paths();
  } else {
    context.load_verify_file(request.ca_file);
  }
  asio::ssl::stream<Tcp::socket&> stream(socket, context);
  stream.set_verify_mode(asio::ssl::verify_peer);
  stream.set_verify_callback(asio::ssl::host_name_verification(url.host));
  SSL_set_tlsext_host_name(stream.native_handle(), url.host.c_str());
  co_await within(socket, deadline,
                  stream.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable));
  co_await within(socket, deadline, exchange(stream, std::move(request), answer));
  co_return answer;
}

}  // namespace ibmedic::net
