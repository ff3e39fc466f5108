---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: loadbalancerservices.pacer.dev
spec:
  group: pacer.dev
  names:
    categories:
    - pacer
    kind: LoadBalancerService
    listKind: LoadBalancerServiceList
    plural: loadbalancerservices
    shortNames:
    - lbs
    singular: loadbalancerservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.app
      name: App
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - description: Members up, of those on the device
      jsonPath: .status.members
      name: Members
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - description: The Kubernetes Service and its share of the traffic
      jsonPath: .status.split
      name: Kubernetes
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.partition
      name: Partition
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          LoadBalancerService is one pool with at most one listener. pacer makes one for each
          port of a labelled Marathon app, and you can write your own.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what the devices should serve.
            properties:
              address:
                description: Address is the address that the listener's addressPool
                  gave. pacer writes it.
                properties:
                  address:
                    description: Address is an IPv4 or IPv6 literal, with an optional
                      %ID route domain.
                    maxLength: 64
                    type: string
                  pool:
                    description: Pool is the pool that the listener named. The address
                      applies only while it names that one.
                    maxLength: 63
                    type: string
                required:
                - address
                - pool
                type: object
                x-kubernetes-map-type: atomic
              declared:
                description: Declared holds settings that people wrote or approved.
                  It replaces generated as a whole.
                properties:
                  appPort:
                    description: AppPort is the port of the app that these settings
                      are for. Members stay on it if the app's ports are reordered.
                    properties:
                      containerPort:
                        description: ContainerPort is the port inside the container.
                          It decides where both sides have one.
                        format: int32
                        type: integer
                      name:
                        description: Name is the port's name, which decides otherwise.
                        maxLength: 255
                        type: string
                      only:
                        description: Only says that such a port is the app's only
                          one, so it is the same whatever number Marathon gives it.
                        type: boolean
                      servicePort:
                        description: ServicePort stands in for a port that has neither.
                        format: int32
                        type: integer
                    type: object
                  balance:
                    description: Balance is the load balancing mode. Absent means
                      round-robin.
                    enum:
                    - round-robin
                    - ratio-member
                    - ratio-node
                    - ratio-session
                    - least-connections-member
                    - least-connections-node
                    - least-sessions
                    - ratio-least-connections-member
                    - ratio-least-connections-node
                    - weighted-least-connections-member
                    - weighted-least-connections-node
                    - dynamic-ratio-member
                    - dynamic-ratio-node
                    - observed-member
                    - observed-node
                    - predictive-member
                    - predictive-node
                    - fastest-node
                    - fastest-app-response
                    type: string
                  bigip:
                    description: BigIP puts the service on the BIG-IP units that pacer
                      drives.
                    properties:
                      forwardedFor:
                        description: ForwardedFor adds the client's address to each
                          request, as X-Forwarded-For. HAProxy always does.
                        type: boolean
                      httpProfile:
                        description: HTTPProfile takes the place of /Common/http in
                          the http mode.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      iRules:
                        description: IRules are attached to the virtual server in
                          this order.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      iapp:
                        description: IApp deploys the service from a template, in
                          place of listener, pool and monitors.
                        properties:
                          memberTable:
                            description: MemberTable is the table that gets one row
                              for each member. Absent means none.
                            properties:
                              columns:
                                description: Columns say what each cell of a member's
                                  row holds.
                                items:
                                  description: IAppColumn is one column of the member
                                    table.
                                  properties:
                                    kind:
                                      description: Kind fills the column with the
                                        member's IPAddress or Port. Absent means that
                                        value fills it.
                                      enum:
                                      - IPAddress
                                      - Port
                                      type: string
                                    name:
                                      description: Name is the column's name in the
                                        template.
                                      type: string
                                    value:
                                      description: Value is the same text in every
                                        row.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              name:
                                description: Name is the table's name in the template,
                                  such as pool__members.
                                type: string
                            required:
                            - name
                            type: object
                          options:
                            additionalProperties:
                              type: string
                            description: Options are properties of the application
                              service itself, such as description or trafficGroup.
                            type: object
                            x-kubernetes-map-type: atomic
                          tables:
                            additionalProperties:
                              description: IAppTable is a table with fixed content.
                              properties:
                                columns:
                                  description: Columns are the column names.
                                  items:
                                    type: string
                                  type: array
                                rows:
                                  description: Rows hold one cell for each column.
                                  items:
                                    items:
                                      type: string
                                    type: array
                                  type: array
                              type: object
                            description: Tables are the template's fixed tables, by
                              name.
                            type: object
                            x-kubernetes-map-type: atomic
                          template:
                            description: Template is the path of the iApp template,
                              such as /Common/f5.http.
                            maxLength: 255
                            minLength: 1
                            type: string
                          variables:
                            additionalProperties:
                              type: string
                            description: Variables are the template's variables.
                            type: object
                            x-kubernetes-map-type: atomic
                        required:
                        - template
                        type: object
                      monitors:
                        description: Monitors are existing monitors that the pool
                          uses besides those that pacer makes.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      partition:
                        description: Partition is where the objects are made. It must
                          be one that pacer was started with.
                        maxLength: 255
                        minLength: 1
                        type: string
                      profiles:
                        description: Profiles are attached to the virtual server besides
                          those that the mode and TLS give.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      serverTLSProfile:
                        description: ServerTLSProfile is a server SSL profile, which
                          encrypts traffic to the members.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      tcpProfile:
                        description: TCPProfile takes the place of /Common/tcp in
                          the tcp and http modes.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                    required:
                    - partition
                    type: object
                  haproxy:
                    description: HAProxy puts the service on the HAProxy instances
                      of some groups.
                    properties:
                      accessLog:
                        description: AccessLog writes a line for each request, or
                          each connection in the mode tcp, to HAProxy's log.
                        type: boolean
                      algorithm:
                        description: Algorithm is HAProxy's own balance algorithm,
                          such as leastconn or source. It wins over balance.
                        maxLength: 128
                        type: string
                      allowedSources:
                        description: AllowedSources are the networks that may reach
                          a service with no listener. Absent means all.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      auth:
                        description: Auth asks every request for a password, on every
                          port. It needs the mode http.
                        properties:
                          passwordHash:
                            description: PasswordHash is a crypt(3) hash, such as
                              openssl passwd -6 prints.
                            maxLength: 255
                            type: string
                          realm:
                            description: Realm is the name that a browser shows when
                              it asks for the password.
                            maxLength: 255
                            type: string
                          user:
                            description: User is the user's name.
                            maxLength: 255
                            type: string
                        required:
                        - passwordHash
                        - realm
                        - user
                        type: object
                      bind:
                        description: Bind holds the options of the service's own port.
                        properties:
                          acceptProxy:
                            description: AcceptProxy expects the PROXY protocol on
                              each connection, and takes the client's address from
                              it.
                            type: boolean
                          alpn:
                            description: ALPN lists the protocols to offer, such as
                              h2,http/1.1.
                            maxLength: 2048
                            type: string
                          cipherSuites:
                            description: CipherSuites lists the suites of TLS 1.3,
                              with colons between them.
                            maxLength: 2048
                            type: string
                          ciphers:
                            description: Ciphers is an OpenSSL cipher list, for TLS
                              up to 1.2.
                            maxLength: 2048
                            type: string
                          clientCAFile:
                            description: ClientCAFile is a PEM file on the HAProxy
                              host, with the authorities that sign clients' certificates.
                            maxLength: 1024
                            type: string
                          crlFile:
                            description: CRLFile is a PEM file on the HAProxy host,
                              which lists the revoked certificates.
                            maxLength: 1024
                            type: string
                          curves:
                            description: Curves lists the elliptic curves, with colons
                              between them.
                            maxLength: 2048
                            type: string
                          maxVersion:
                            description: MaxVersion is the highest version of TLS.
                            enum:
                            - TLSv1.0
                            - TLSv1.1
                            - TLSv1.2
                            - TLSv1.3
                            type: string
                          minVersion:
                            description: MinVersion is the lowest version of TLS.
                              Absent means the template's, by default TLSv1.2.
                            enum:
                            - TLSv1.0
                            - TLSv1.1
                            - TLSv1.2
                            - TLSv1.3
                            type: string
                          noTickets:
                            description: NoTickets turns session tickets off.
                            type: boolean
                          strictSNI:
                            description: StrictSNI refuses a client that asks for
                              no name of the certificate.
                            type: boolean
                          verifyClient:
                            description: VerifyClient is Optional or Required, and
                              needs clientCAFile. Absent means that no certificate
                              is asked for.
                            enum:
                            - Optional
                            - Required
                            type: string
                        type: object
                      check:
                        description: Check adds to the request of an http or https
                          monitor.
                        properties:
                          headers:
                            description: 'Headers are sent besides Host, each as NAME:
                              VALUE.'
                            items:
                              maxLength: 1024
                              pattern: '^[A-Za-z0-9_-]+: [ -~]+$'
                              type: string
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                          method:
                            description: Method is the request's method. Absent means
                              GET.
                            enum:
                            - GET
                            - HEAD
                            - OPTIONS
                            - POST
                            type: string
                          statuses:
                            description: Statuses are those that pass, such as 200-299,401.
                              They win over the monitor's expectStatus.
                            maxLength: 255
                            pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                            type: string
                        type: object
                      checkPortIndex:
                        description: CheckPortIndex has the monitor probe another
                          port of each task. It counts the app's service ports from
                          0.
                        format: int32
                        minimum: 0
                        type: integer
                      connectCheck:
                        description: |-
                          ConnectCheck has HAProxy try a connection to each member of a service with no monitors.
                          Unlike a monitor, it leaves Marathon's own health checks in charge of who is a member.
                        type: boolean
                      forwardedSources:
                        description: |-
                          ForwardedSources are the networks that the last address in X-Forwarded-For must be in. Absent means all.
                          Whoever reaches HAProxy can write that header, so only a balancer in front should be able to.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      groups:
                        description: Groups are the HAProxy groups that serve the
                          service. An instance in the group * serves all.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      hostCertificateFile:
                        description: |-
                          HostCertificateFile stands in for listener.tls.certificateFile in a service with no listener,
                          on an HAProxy that gives each host the certificate of its service.
                        maxLength: 1024
                        type: string
                      hostHeader:
                        description: HostHeader replaces the Host header of each request.
                        maxLength: 259
                        type: string
                      hsts:
                        description: HSTS adds the header Strict-Transport-Security
                          to the members' responses. It needs the mode http.
                        type: boolean
                      httpsRedirect:
                        description: HTTPSRedirect answers plain requests with a redirect
                          to https. Unlike a route's, it can heed a balancer in front.
                        properties:
                          code:
                            description: Code is the answer's status. Absent means
                              301.
                            enum:
                            - 301
                            - 302
                            - 303
                            - 307
                            - 308
                            format: int32
                            type: integer
                          routesOnly:
                            description: RoutesOnly leaves alone the requests that
                              do not come by a route.
                            type: boolean
                          when:
                            description: When is Always, or by X-Forwarded-Proto UnlessForwardedHTTPS
                              or IfForwardedHTTP.
                            enum:
                            - Always
                            - UnlessForwardedHTTPS
                            - IfForwardedHTTP
                            type: string
                        required:
                        - when
                        type: object
                      keepAlive:
                        description: 'KeepAlive says which HTTP connections stay open
                          after a request: Both, Client or None. Absent means as the
                          instance has it.'
                        enum:
                        - Both
                        - Client
                        - None
                        type: string
                      memberConnectionLimit:
                        description: MemberConnectionLimit caps each member's concurrent
                          connections. Further requests wait. Absent means no cap.
                        format: int32
                        minimum: 0
                        type: integer
                      memberTLS:
                        description: MemberTLS encrypts traffic to the members, and
                          checks of the same port. Absent means plain traffic.
                        properties:
                          caFile:
                            description: CAFile is a PEM file on the HAProxy host,
                              with the authorities that may sign a member's certificate.
                            maxLength: 1024
                            pattern: ^/[A-Za-z0-9_.@+=,:~/-]+$
                            type: string
                          insecureSkipVerify:
                            description: InsecureSkipVerify accepts any certificate.
                            type: boolean
                          serverName:
                            description: ServerName is sent by SNI. With caFile, the
                              certificate must be for this name.
                            maxLength: 253
                            pattern: ^[A-Za-z0-9_.-]+$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set either caFile or insecureSkipVerify
                          rule: has(self.caFile) != (has(self.insecureSkipVerify)
                            && self.insecureSkipVerify)
                      noAppIDRoute:
                        description: NoAppIDRoute keeps the service off the port that
                          routes by the header X-Marathon-App-Id.
                        type: boolean
                      omitForwarded:
                        description: OmitForwarded are the headers that HAProxy passes
                          on as they come, and does not write itself.
                        items:
                          description: ForwardedHeader is a header that tells a member
                            about its client.
                          enum:
                          - X-Forwarded-For
                          - X-Forwarded-Port
                          - X-Forwarded-Proto
                          type: string
                        maxItems: 3
                        type: array
                        x-kubernetes-list-type: atomic
                      replaceLocation:
                        description: ReplaceLocation replaces the whole of a response's
                          Location, if that is a path or is on a host of the routes.
                        maxLength: 1024
                        type: string
                      requestHeaders:
                        description: RequestHeaders change each request's headers,
                          in this order.
                        items:
                          description: HeaderRule changes one header.
                          properties:
                            action:
                              description: Action is Set, which replaces the header,
                                Add or Remove.
                              enum:
                              - Set
                              - Add
                              - Remove
                              type: string
                            from:
                              description: 'From takes the value from the request:
                                ClientAddress, ListenerPort, or in a request''s header
                                also Host.'
                              enum:
                              - ClientAddress
                              - ListenerPort
                              - Host
                              type: string
                            name:
                              description: Name is the header's name.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9_-]+$
                              type: string
                            over:
                              description: Over limits the rule to clients that connect
                                with TLS, or Plain. Absent means both.
                              enum:
                              - TLS
                              - Plain
                              type: string
                            value:
                              description: Value is plain text. Set and Add need either
                                this or from.
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                          required:
                          - action
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      responseHeaders:
                        description: ResponseHeaders change the headers of each member's
                          response, in this order.
                        items:
                          description: HeaderRule changes one header.
                          properties:
                            action:
                              description: Action is Set, which replaces the header,
                                Add or Remove.
                              enum:
                              - Set
                              - Add
                              - Remove
                              type: string
                            from:
                              description: 'From takes the value from the request:
                                ClientAddress, ListenerPort, or in a request''s header
                                also Host.'
                              enum:
                              - ClientAddress
                              - ListenerPort
                              - Host
                              type: string
                            name:
                              description: Name is the header's name.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9_-]+$
                              type: string
                            over:
                              description: Over limits the rule to clients that connect
                                with TLS, or Plain. Absent means both.
                              enum:
                              - TLS
                              - Plain
                              type: string
                            value:
                              description: Value is plain text. Set and Add need either
                                this or from.
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                          required:
                          - action
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      rootRedirect:
                        description: RootRedirect is where a 301 sends requests for
                          exactly / on a host of the routes.
                        maxLength: 1024
                        type: string
                      sendProxy:
                        description: 'SendProxy tells members the client''s address
                          with the PROXY protocol: V1 or V2.'
                        enum:
                        - V1
                        - V2
                        type: string
                      stripPrefix:
                        description: StripPrefix is replaced by /, along with a /
                          that follows it, where it begins a request's path in any
                          letter case.
                        maxLength: 1024
                        type: string
                      timeouts:
                        description: Timeouts take the place of the HAProxy instance's
                          own.
                        properties:
                          client:
                            description: Client is how long a client of the service's
                              own port may be silent when it is its turn.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          connect:
                            description: Connect is how long a member may take to
                              accept a connection.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          httpKeepAlive:
                            description: HTTPKeepAlive is how long a client of the
                              service's own port may be idle between requests.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          httpRequest:
                            description: HTTPRequest is how long a client of the service's
                              own port may take to send a request's headers.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          queue:
                            description: Queue is how long a request may wait for
                              a member that is at its connection limit.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          server:
                            description: Server is how long a member may be silent
                              when it is its turn.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          tunnel:
                            description: Tunnel is how long a WebSocket, or a connection
                              in the mode tcp, may be idle.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                        type: object
                    type: object
                  listener:
                    description: Listener is where clients connect. Absent means a
                      pool with no virtual server.
                    properties:
                      address:
                        description: |-
                          Address is an IPv4 or IPv6 literal, on a BIG-IP with an optional %ID route domain.
                          Absent means every address, which only HAProxy allows.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IP address, with an optional %ID route
                            domain
                          rule: self.matches('^[0-9A-Fa-f:.]+(%[0-9]+)?$') && (self.contains(':')
                            || isIP(self.split('%')[0]))
                      addressPool:
                        description: AddressPool names one of pacer's address pools,
                          which gives the address. spec.address shows which.
                        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$
                        type: string
                      allowedSources:
                        description: AllowedSources are the networks, in CIDR form,
                          that may connect. Absent means all.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      connectionLimit:
                        description: ConnectionLimit caps the listener's concurrent
                          connections. Absent means no cap.
                        format: int32
                        minimum: 0
                        type: integer
                      port:
                        description: Port is the port to listen on.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      snatPool:
                        description: SNATPool is the BIG-IP SNAT pool that translates
                          source addresses. Absent means automap.
                        maxLength: 255
                        type: string
                      tls:
                        description: TLS ends TLS at the listener. Absent means plain
                          traffic.
                        properties:
                          certificateFile:
                            description: CertificateFile is a PEM file with certificate
                              and key, on the HAProxy host.
                            maxLength: 1024
                            type: string
                          profile:
                            description: Profile is a BIG-IP client SSL profile, as
                              /PARTITION/NAME.
                            maxLength: 255
                            pattern: ^(/[^/]+){2,}$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set profile, certificateFile or both
                          rule: has(self.profile) || has(self.certificateFile)
                      vlans:
                        description: VLANs are the only BIG-IP VLANs that the listener
                          hears. Absent leaves them as the device has them.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - port
                    type: object
                  membersFrom:
                    description: |-
                      MembersFrom names the Marathon app whose tasks are the members. Absent means the
                      app in spec.source, or else only the member sets that others write.
                    properties:
                      app:
                        description: App is the app id with its leading slash, or
                          the name of a deployment group.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      portIndex:
                        description: PortIndex counts the app's service ports from
                          0.
                        format: int32
                        minimum: 0
                        type: integer
                    required:
                    - app
                    type: object
                  mode:
                    description: 'Mode is the protocol: tcp, http or udp. Absent means
                      tcp.'
                    enum:
                    - tcp
                    - http
                    - udp
                    type: string
                  monitors:
                    description: Monitors are the health checks that the device runs.
                      A member must pass them all.
                    items:
                      description: Monitor is one health check that the device runs
                        against every member.
                      properties:
                        expectStatus:
                          description: |-
                            ExpectStatus is the only HTTP status that passes. Absent means 2xx or 3xx, and
                            on a BIG-IP also 400, 401 and 403.
                          format: int32
                          maximum: 599
                          minimum: 100
                          type: integer
                        failures:
                          description: Failures is how many probes in a row must fail
                            before a member is down. Absent means 3.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        host:
                          description: |-
                            Host is the Host header of an http or https monitor. Absent means the host of the
                            first route that is no wildcard, or else the service's name with dashes for its underscores.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9_.-]+(:[0-9]+)?$
                          type: string
                        intervalSeconds:
                          description: IntervalSeconds is the time between probes.
                          format: int32
                          maximum: 86400
                          minimum: 1
                          type: integer
                        path:
                          description: Path is what an http or https monitor gets.
                            Absent means /.
                          maxLength: 2048
                          pattern: ^[^\r\n]*$
                          type: string
                        port:
                          description: Port is the port to probe. Absent means the
                            member's own.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        successes:
                          description: Successes is how many probes in a row bring
                            a member back, on HAProxy. Absent means 2.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        timeoutSeconds:
                          description: TimeoutSeconds is how long one probe may take.
                          format: int32
                          maximum: 86400
                          minimum: 0
                          type: integer
                        type:
                          description: Type is tcp (connect), http, https, or tls
                            (handshake only).
                          enum:
                          - tcp
                          - http
                          - https
                          - tls
                          type: string
                      required:
                      - intervalSeconds
                      - timeoutSeconds
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  name:
                    description: Name is the name on the device of the pool, the listener
                      or the iApp.
                    maxLength: 255
                    pattern: ^[A-Za-z0-9_.-]+$
                    type: string
                  retries:
                    description: |-
                      Retries is how many more tries a failed connect gets, on other members. On HAProxy in the mode http it also
                      covers a GET or HEAD whose member died before answering. 0 turns retries off. Absent means 3, except that a
                      BIG-IP pool that already exists keeps its number, and an HAProxy template may set another.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  routes:
                    description: |-
                      Routes send requests to this service by host and path: on HAProxy from its shared ports, and on a BIG-IP
                      from the listener, which services with routes share.
                    items:
                      description: Route matches requests on a shared listener.
                      properties:
                        host:
                          description: |-
                            Host is the request's host name, in lower case. *.example.com matches every name that ends in .example.com,
                            and * alone matches all.
                          maxLength: 253
                          pattern: ^(\*|(\*\.)?[a-z0-9_.-]+)$
                          type: string
                        hostPort:
                          description: HostPort is the port that the request's Host
                            header must name. Absent matches any port, or none.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        ignoreCase:
                          description: IgnoreCase matches the path in any letter case.
                          type: boolean
                        path:
                          description: Path is how the request's path begins. Absent
                            matches all.
                          maxLength: 1024
                          pattern: ^/[!-~]*$
                          type: string
                        pathType:
                          description: |-
                            PathType is Prefix, where /cart also matches /cartoon, or Segments, where it matches only /cart and what is
                            below it. Absent means Prefix.
                          enum:
                          - Prefix
                          - Segments
                          type: string
                        priority:
                          description: Priority orders the path routes of one host,
                            highest first. Ties go to the longer path.
                          format: int32
                          type: integer
                        redirectToHTTPS:
                          description: RedirectToHTTPS answers plain HTTP with a redirect
                            to HTTPS.
                          type: boolean
                      required:
                      - host
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  stickiness:
                    description: Stickiness keeps a client on one member. Absent means
                      that pacer sets none.
                    properties:
                      cookieName:
                        description: CookieName is the cookie that HAProxy inserts.
                          Absent means mesosphere_server_id.
                        maxLength: 128
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      maxAgeSeconds:
                        description: MaxAgeSeconds is how long HAProxy honours its
                          cookie. Absent means the browser session.
                        format: int32
                        minimum: 0
                        type: integer
                      profile:
                        description: Profile is the BIG-IP persistence profile. Absent
                          means /Common/cookie or /Common/source_addr.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      type:
                        description: Type is Cookie or SourceAddress.
                        enum:
                        - Cookie
                        - SourceAddress
                        type: string
                    required:
                    - type
                    type: object
                required:
                - name
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'name a balancer: set bigip, haproxy or both'
                  rule: has(self.bigip) || has(self.haproxy)
                - message: routes need mode http
                  rule: '!has(self.routes) || (has(self.mode) && self.mode == ''http'')'
                - message: cookie stickiness needs mode http
                  rule: '!has(self.stickiness) || self.stickiness.type != ''Cookie''
                    || (has(self.mode) && self.mode == ''http'')'
                - message: a listener on a BIG-IP needs an address or an addressPool
                  rule: '!has(self.bigip) || !has(self.listener) || has(self.listener.address)
                    || has(self.listener.addressPool)'
                - message: addressPool is for a BIG-IP alone, and takes the place
                    of address
                  rule: '!has(self.listener) || !has(self.listener.addressPool) ||
                    (!has(self.listener.address) && !has(self.haproxy))'
              drain:
                description: Drain lists the members that should get no new traffic.
                  An entry for a task goes when the task does.
                items:
                  description: Drain asks the devices to take one member out of service
                    without cutting its connections.
                  properties:
                    member:
                      description: Member selects the member at this ADDRESS:PORT.
                      type: string
                    mode:
                      description: |-
                        Mode Disable still admits sticky clients. Offline, the default, disables the member,
                        then forces it offline, then counts its connections.
                      enum:
                      - Disable
                      - Offline
                      type: string
                    reason:
                      description: Reason is free text for whoever is on call next.
                      maxLength: 1024
                      type: string
                    requestedBy:
                      description: RequestedBy names the writer of this entry, such
                        as operator.
                      type: string
                    since:
                      description: Since is when the drain was asked for.
                      format: date-time
                      type: string
                    taskID:
                      description: TaskID selects the member of this task. It wins
                        over member.
                      type: string
                    token:
                      description: Token is new for each request. A device echoes
                        it in status once it has acted on the request.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - token
                  type: object
                  x-kubernetes-validations:
                  - message: set taskID or member
                    rule: has(self.taskID) || has(self.member)
                maxItems: 6000
                type: array
                x-kubernetes-list-map-keys:
                - token
                x-kubernetes-list-type: map
              generated:
                description: Generated holds the last good settings read from the
                  app's labels. pacer writes it.
                properties:
                  appPort:
                    description: AppPort is the port of the app that these settings
                      are for. Members stay on it if the app's ports are reordered.
                    properties:
                      containerPort:
                        description: ContainerPort is the port inside the container.
                          It decides where both sides have one.
                        format: int32
                        type: integer
                      name:
                        description: Name is the port's name, which decides otherwise.
                        maxLength: 255
                        type: string
                      only:
                        description: Only says that such a port is the app's only
                          one, so it is the same whatever number Marathon gives it.
                        type: boolean
                      servicePort:
                        description: ServicePort stands in for a port that has neither.
                        format: int32
                        type: integer
                    type: object
                  balance:
                    description: Balance is the load balancing mode. Absent means
                      round-robin.
                    enum:
                    - round-robin
                    - ratio-member
                    - ratio-node
                    - ratio-session
                    - least-connections-member
                    - least-connections-node
                    - least-sessions
                    - ratio-least-connections-member
                    - ratio-least-connections-node
                    - weighted-least-connections-member
                    - weighted-least-connections-node
                    - dynamic-ratio-member
                    - dynamic-ratio-node
                    - observed-member
                    - observed-node
                    - predictive-member
                    - predictive-node
                    - fastest-node
                    - fastest-app-response
                    type: string
                  bigip:
                    description: BigIP puts the service on the BIG-IP units that pacer
                      drives.
                    properties:
                      forwardedFor:
                        description: ForwardedFor adds the client's address to each
                          request, as X-Forwarded-For. HAProxy always does.
                        type: boolean
                      httpProfile:
                        description: HTTPProfile takes the place of /Common/http in
                          the http mode.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      iRules:
                        description: IRules are attached to the virtual server in
                          this order.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      iapp:
                        description: IApp deploys the service from a template, in
                          place of listener, pool and monitors.
                        properties:
                          memberTable:
                            description: MemberTable is the table that gets one row
                              for each member. Absent means none.
                            properties:
                              columns:
                                description: Columns say what each cell of a member's
                                  row holds.
                                items:
                                  description: IAppColumn is one column of the member
                                    table.
                                  properties:
                                    kind:
                                      description: Kind fills the column with the
                                        member's IPAddress or Port. Absent means that
                                        value fills it.
                                      enum:
                                      - IPAddress
                                      - Port
                                      type: string
                                    name:
                                      description: Name is the column's name in the
                                        template.
                                      type: string
                                    value:
                                      description: Value is the same text in every
                                        row.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              name:
                                description: Name is the table's name in the template,
                                  such as pool__members.
                                type: string
                            required:
                            - name
                            type: object
                          options:
                            additionalProperties:
                              type: string
                            description: Options are properties of the application
                              service itself, such as description or trafficGroup.
                            type: object
                            x-kubernetes-map-type: atomic
                          tables:
                            additionalProperties:
                              description: IAppTable is a table with fixed content.
                              properties:
                                columns:
                                  description: Columns are the column names.
                                  items:
                                    type: string
                                  type: array
                                rows:
                                  description: Rows hold one cell for each column.
                                  items:
                                    items:
                                      type: string
                                    type: array
                                  type: array
                              type: object
                            description: Tables are the template's fixed tables, by
                              name.
                            type: object
                            x-kubernetes-map-type: atomic
                          template:
                            description: Template is the path of the iApp template,
                              such as /Common/f5.http.
                            maxLength: 255
                            minLength: 1
                            type: string
                          variables:
                            additionalProperties:
                              type: string
                            description: Variables are the template's variables.
                            type: object
                            x-kubernetes-map-type: atomic
                        required:
                        - template
                        type: object
                      monitors:
                        description: Monitors are existing monitors that the pool
                          uses besides those that pacer makes.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      partition:
                        description: Partition is where the objects are made. It must
                          be one that pacer was started with.
                        maxLength: 255
                        minLength: 1
                        type: string
                      profiles:
                        description: Profiles are attached to the virtual server besides
                          those that the mode and TLS give.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      serverTLSProfile:
                        description: ServerTLSProfile is a server SSL profile, which
                          encrypts traffic to the members.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      tcpProfile:
                        description: TCPProfile takes the place of /Common/tcp in
                          the tcp and http modes.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                    required:
                    - partition
                    type: object
                  haproxy:
                    description: HAProxy puts the service on the HAProxy instances
                      of some groups.
                    properties:
                      accessLog:
                        description: AccessLog writes a line for each request, or
                          each connection in the mode tcp, to HAProxy's log.
                        type: boolean
                      algorithm:
                        description: Algorithm is HAProxy's own balance algorithm,
                          such as leastconn or source. It wins over balance.
                        maxLength: 128
                        type: string
                      allowedSources:
                        description: AllowedSources are the networks that may reach
                          a service with no listener. Absent means all.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      auth:
                        description: Auth asks every request for a password, on every
                          port. It needs the mode http.
                        properties:
                          passwordHash:
                            description: PasswordHash is a crypt(3) hash, such as
                              openssl passwd -6 prints.
                            maxLength: 255
                            type: string
                          realm:
                            description: Realm is the name that a browser shows when
                              it asks for the password.
                            maxLength: 255
                            type: string
                          user:
                            description: User is the user's name.
                            maxLength: 255
                            type: string
                        required:
                        - passwordHash
                        - realm
                        - user
                        type: object
                      bind:
                        description: Bind holds the options of the service's own port.
                        properties:
                          acceptProxy:
                            description: AcceptProxy expects the PROXY protocol on
                              each connection, and takes the client's address from
                              it.
                            type: boolean
                          alpn:
                            description: ALPN lists the protocols to offer, such as
                              h2,http/1.1.
                            maxLength: 2048
                            type: string
                          cipherSuites:
                            description: CipherSuites lists the suites of TLS 1.3,
                              with colons between them.
                            maxLength: 2048
                            type: string
                          ciphers:
                            description: Ciphers is an OpenSSL cipher list, for TLS
                              up to 1.2.
                            maxLength: 2048
                            type: string
                          clientCAFile:
                            description: ClientCAFile is a PEM file on the HAProxy
                              host, with the authorities that sign clients' certificates.
                            maxLength: 1024
                            type: string
                          crlFile:
                            description: CRLFile is a PEM file on the HAProxy host,
                              which lists the revoked certificates.
                            maxLength: 1024
                            type: string
                          curves:
                            description: Curves lists the elliptic curves, with colons
                              between them.
                            maxLength: 2048
                            type: string
                          maxVersion:
                            description: MaxVersion is the highest version of TLS.
                            enum:
                            - TLSv1.0
                            - TLSv1.1
                            - TLSv1.2
                            - TLSv1.3
                            type: string
                          minVersion:
                            description: MinVersion is the lowest version of TLS.
                              Absent means the template's, by default TLSv1.2.
                            enum:
                            - TLSv1.0
                            - TLSv1.1
                            - TLSv1.2
                            - TLSv1.3
                            type: string
                          noTickets:
                            description: NoTickets turns session tickets off.
                            type: boolean
                          strictSNI:
                            description: StrictSNI refuses a client that asks for
                              no name of the certificate.
                            type: boolean
                          verifyClient:
                            description: VerifyClient is Optional or Required, and
                              needs clientCAFile. Absent means that no certificate
                              is asked for.
                            enum:
                            - Optional
                            - Required
                            type: string
                        type: object
                      check:
                        description: Check adds to the request of an http or https
                          monitor.
                        properties:
                          headers:
                            description: 'Headers are sent besides Host, each as NAME:
                              VALUE.'
                            items:
                              maxLength: 1024
                              pattern: '^[A-Za-z0-9_-]+: [ -~]+$'
                              type: string
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                          method:
                            description: Method is the request's method. Absent means
                              GET.
                            enum:
                            - GET
                            - HEAD
                            - OPTIONS
                            - POST
                            type: string
                          statuses:
                            description: Statuses are those that pass, such as 200-299,401.
                              They win over the monitor's expectStatus.
                            maxLength: 255
                            pattern: ^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$
                            type: string
                        type: object
                      checkPortIndex:
                        description: CheckPortIndex has the monitor probe another
                          port of each task. It counts the app's service ports from
                          0.
                        format: int32
                        minimum: 0
                        type: integer
                      connectCheck:
                        description: |-
                          ConnectCheck has HAProxy try a connection to each member of a service with no monitors.
                          Unlike a monitor, it leaves Marathon's own health checks in charge of who is a member.
                        type: boolean
                      forwardedSources:
                        description: |-
                          ForwardedSources are the networks that the last address in X-Forwarded-For must be in. Absent means all.
                          Whoever reaches HAProxy can write that header, so only a balancer in front should be able to.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      groups:
                        description: Groups are the HAProxy groups that serve the
                          service. An instance in the group * serves all.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      hostCertificateFile:
                        description: |-
                          HostCertificateFile stands in for listener.tls.certificateFile in a service with no listener,
                          on an HAProxy that gives each host the certificate of its service.
                        maxLength: 1024
                        type: string
                      hostHeader:
                        description: HostHeader replaces the Host header of each request.
                        maxLength: 259
                        type: string
                      hsts:
                        description: HSTS adds the header Strict-Transport-Security
                          to the members' responses. It needs the mode http.
                        type: boolean
                      httpsRedirect:
                        description: HTTPSRedirect answers plain requests with a redirect
                          to https. Unlike a route's, it can heed a balancer in front.
                        properties:
                          code:
                            description: Code is the answer's status. Absent means
                              301.
                            enum:
                            - 301
                            - 302
                            - 303
                            - 307
                            - 308
                            format: int32
                            type: integer
                          routesOnly:
                            description: RoutesOnly leaves alone the requests that
                              do not come by a route.
                            type: boolean
                          when:
                            description: When is Always, or by X-Forwarded-Proto UnlessForwardedHTTPS
                              or IfForwardedHTTP.
                            enum:
                            - Always
                            - UnlessForwardedHTTPS
                            - IfForwardedHTTP
                            type: string
                        required:
                        - when
                        type: object
                      keepAlive:
                        description: 'KeepAlive says which HTTP connections stay open
                          after a request: Both, Client or None. Absent means as the
                          instance has it.'
                        enum:
                        - Both
                        - Client
                        - None
                        type: string
                      memberConnectionLimit:
                        description: MemberConnectionLimit caps each member's concurrent
                          connections. Further requests wait. Absent means no cap.
                        format: int32
                        minimum: 0
                        type: integer
                      memberTLS:
                        description: MemberTLS encrypts traffic to the members, and
                          checks of the same port. Absent means plain traffic.
                        properties:
                          caFile:
                            description: CAFile is a PEM file on the HAProxy host,
                              with the authorities that may sign a member's certificate.
                            maxLength: 1024
                            pattern: ^/[A-Za-z0-9_.@+=,:~/-]+$
                            type: string
                          insecureSkipVerify:
                            description: InsecureSkipVerify accepts any certificate.
                            type: boolean
                          serverName:
                            description: ServerName is sent by SNI. With caFile, the
                              certificate must be for this name.
                            maxLength: 253
                            pattern: ^[A-Za-z0-9_.-]+$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set either caFile or insecureSkipVerify
                          rule: has(self.caFile) != (has(self.insecureSkipVerify)
                            && self.insecureSkipVerify)
                      noAppIDRoute:
                        description: NoAppIDRoute keeps the service off the port that
                          routes by the header X-Marathon-App-Id.
                        type: boolean
                      omitForwarded:
                        description: OmitForwarded are the headers that HAProxy passes
                          on as they come, and does not write itself.
                        items:
                          description: ForwardedHeader is a header that tells a member
                            about its client.
                          enum:
                          - X-Forwarded-For
                          - X-Forwarded-Port
                          - X-Forwarded-Proto
                          type: string
                        maxItems: 3
                        type: array
                        x-kubernetes-list-type: atomic
                      replaceLocation:
                        description: ReplaceLocation replaces the whole of a response's
                          Location, if that is a path or is on a host of the routes.
                        maxLength: 1024
                        type: string
                      requestHeaders:
                        description: RequestHeaders change each request's headers,
                          in this order.
                        items:
                          description: HeaderRule changes one header.
                          properties:
                            action:
                              description: Action is Set, which replaces the header,
                                Add or Remove.
                              enum:
                              - Set
                              - Add
                              - Remove
                              type: string
                            from:
                              description: 'From takes the value from the request:
                                ClientAddress, ListenerPort, or in a request''s header
                                also Host.'
                              enum:
                              - ClientAddress
                              - ListenerPort
                              - Host
                              type: string
                            name:
                              description: Name is the header's name.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9_-]+$
                              type: string
                            over:
                              description: Over limits the rule to clients that connect
                                with TLS, or Plain. Absent means both.
                              enum:
                              - TLS
                              - Plain
                              type: string
                            value:
                              description: Value is plain text. Set and Add need either
                                this or from.
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                          required:
                          - action
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      responseHeaders:
                        description: ResponseHeaders change the headers of each member's
                          response, in this order.
                        items:
                          description: HeaderRule changes one header.
                          properties:
                            action:
                              description: Action is Set, which replaces the header,
                                Add or Remove.
                              enum:
                              - Set
                              - Add
                              - Remove
                              type: string
                            from:
                              description: 'From takes the value from the request:
                                ClientAddress, ListenerPort, or in a request''s header
                                also Host.'
                              enum:
                              - ClientAddress
                              - ListenerPort
                              - Host
                              type: string
                            name:
                              description: Name is the header's name.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9_-]+$
                              type: string
                            over:
                              description: Over limits the rule to clients that connect
                                with TLS, or Plain. Absent means both.
                              enum:
                              - TLS
                              - Plain
                              type: string
                            value:
                              description: Value is plain text. Set and Add need either
                                this or from.
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                          required:
                          - action
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      rootRedirect:
                        description: RootRedirect is where a 301 sends requests for
                          exactly / on a host of the routes.
                        maxLength: 1024
                        type: string
                      sendProxy:
                        description: 'SendProxy tells members the client''s address
                          with the PROXY protocol: V1 or V2.'
                        enum:
                        - V1
                        - V2
                        type: string
                      stripPrefix:
                        description: StripPrefix is replaced by /, along with a /
                          that follows it, where it begins a request's path in any
                          letter case.
                        maxLength: 1024
                        type: string
                      timeouts:
                        description: Timeouts take the place of the HAProxy instance's
                          own.
                        properties:
                          client:
                            description: Client is how long a client of the service's
                              own port may be silent when it is its turn.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          connect:
                            description: Connect is how long a member may take to
                              accept a connection.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          httpKeepAlive:
                            description: HTTPKeepAlive is how long a client of the
                              service's own port may be idle between requests.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          httpRequest:
                            description: HTTPRequest is how long a client of the service's
                              own port may take to send a request's headers.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          queue:
                            description: Queue is how long a request may wait for
                              a member that is at its connection limit.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          server:
                            description: Server is how long a member may be silent
                              when it is its turn.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                          tunnel:
                            description: Tunnel is how long a WebSocket, or a connection
                              in the mode tcp, may be idle.
                            pattern: ^[1-9][0-9]{0,9}(ms|s|m|h|d)$
                            type: string
                        type: object
                    type: object
                  listener:
                    description: Listener is where clients connect. Absent means a
                      pool with no virtual server.
                    properties:
                      address:
                        description: |-
                          Address is an IPv4 or IPv6 literal, on a BIG-IP with an optional %ID route domain.
                          Absent means every address, which only HAProxy allows.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IP address, with an optional %ID route
                            domain
                          rule: self.matches('^[0-9A-Fa-f:.]+(%[0-9]+)?$') && (self.contains(':')
                            || isIP(self.split('%')[0]))
                      addressPool:
                        description: AddressPool names one of pacer's address pools,
                          which gives the address. spec.address shows which.
                        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$
                        type: string
                      allowedSources:
                        description: AllowedSources are the networks, in CIDR form,
                          that may connect. Absent means all.
                        items:
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be a network such as 192.0.2.0/24
                            rule: isCIDR(self)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      connectionLimit:
                        description: ConnectionLimit caps the listener's concurrent
                          connections. Absent means no cap.
                        format: int32
                        minimum: 0
                        type: integer
                      port:
                        description: Port is the port to listen on.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      snatPool:
                        description: SNATPool is the BIG-IP SNAT pool that translates
                          source addresses. Absent means automap.
                        maxLength: 255
                        type: string
                      tls:
                        description: TLS ends TLS at the listener. Absent means plain
                          traffic.
                        properties:
                          certificateFile:
                            description: CertificateFile is a PEM file with certificate
                              and key, on the HAProxy host.
                            maxLength: 1024
                            type: string
                          profile:
                            description: Profile is a BIG-IP client SSL profile, as
                              /PARTITION/NAME.
                            maxLength: 255
                            pattern: ^(/[^/]+){2,}$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set profile, certificateFile or both
                          rule: has(self.profile) || has(self.certificateFile)
                      vlans:
                        description: VLANs are the only BIG-IP VLANs that the listener
                          hears. Absent leaves them as the device has them.
                        items:
                          description: Path is the full path of an object that already
                            exists on a BIG-IP.
                          maxLength: 255
                          pattern: ^(/[^/]+){2,}$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - port
                    type: object
                  membersFrom:
                    description: |-
                      MembersFrom names the Marathon app whose tasks are the members. Absent means the
                      app in spec.source, or else only the member sets that others write.
                    properties:
                      app:
                        description: App is the app id with its leading slash, or
                          the name of a deployment group.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      portIndex:
                        description: PortIndex counts the app's service ports from
                          0.
                        format: int32
                        minimum: 0
                        type: integer
                    required:
                    - app
                    type: object
                  mode:
                    description: 'Mode is the protocol: tcp, http or udp. Absent means
                      tcp.'
                    enum:
                    - tcp
                    - http
                    - udp
                    type: string
                  monitors:
                    description: Monitors are the health checks that the device runs.
                      A member must pass them all.
                    items:
                      description: Monitor is one health check that the device runs
                        against every member.
                      properties:
                        expectStatus:
                          description: |-
                            ExpectStatus is the only HTTP status that passes. Absent means 2xx or 3xx, and
                            on a BIG-IP also 400, 401 and 403.
                          format: int32
                          maximum: 599
                          minimum: 100
                          type: integer
                        failures:
                          description: Failures is how many probes in a row must fail
                            before a member is down. Absent means 3.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        host:
                          description: |-
                            Host is the Host header of an http or https monitor. Absent means the host of the
                            first route that is no wildcard, or else the service's name with dashes for its underscores.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9_.-]+(:[0-9]+)?$
                          type: string
                        intervalSeconds:
                          description: IntervalSeconds is the time between probes.
                          format: int32
                          maximum: 86400
                          minimum: 1
                          type: integer
                        path:
                          description: Path is what an http or https monitor gets.
                            Absent means /.
                          maxLength: 2048
                          pattern: ^[^\r\n]*$
                          type: string
                        port:
                          description: Port is the port to probe. Absent means the
                            member's own.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        successes:
                          description: Successes is how many probes in a row bring
                            a member back, on HAProxy. Absent means 2.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        timeoutSeconds:
                          description: TimeoutSeconds is how long one probe may take.
                          format: int32
                          maximum: 86400
                          minimum: 0
                          type: integer
                        type:
                          description: Type is tcp (connect), http, https, or tls
                            (handshake only).
                          enum:
                          - tcp
                          - http
                          - https
                          - tls
                          type: string
                      required:
                      - intervalSeconds
                      - timeoutSeconds
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  name:
                    description: Name is the name on the device of the pool, the listener
                      or the iApp.
                    maxLength: 255
                    pattern: ^[A-Za-z0-9_.-]+$
                    type: string
                  retries:
                    description: |-
                      Retries is how many more tries a failed connect gets, on other members. On HAProxy in the mode http it also
                      covers a GET or HEAD whose member died before answering. 0 turns retries off. Absent means 3, except that a
                      BIG-IP pool that already exists keeps its number, and an HAProxy template may set another.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  routes:
                    description: |-
                      Routes send requests to this service by host and path: on HAProxy from its shared ports, and on a BIG-IP
                      from the listener, which services with routes share.
                    items:
                      description: Route matches requests on a shared listener.
                      properties:
                        host:
                          description: |-
                            Host is the request's host name, in lower case. *.example.com matches every name that ends in .example.com,
                            and * alone matches all.
                          maxLength: 253
                          pattern: ^(\*|(\*\.)?[a-z0-9_.-]+)$
                          type: string
                        hostPort:
                          description: HostPort is the port that the request's Host
                            header must name. Absent matches any port, or none.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        ignoreCase:
                          description: IgnoreCase matches the path in any letter case.
                          type: boolean
                        path:
                          description: Path is how the request's path begins. Absent
                            matches all.
                          maxLength: 1024
                          pattern: ^/[!-~]*$
                          type: string
                        pathType:
                          description: |-
                            PathType is Prefix, where /cart also matches /cartoon, or Segments, where it matches only /cart and what is
                            below it. Absent means Prefix.
                          enum:
                          - Prefix
                          - Segments
                          type: string
                        priority:
                          description: Priority orders the path routes of one host,
                            highest first. Ties go to the longer path.
                          format: int32
                          type: integer
                        redirectToHTTPS:
                          description: RedirectToHTTPS answers plain HTTP with a redirect
                            to HTTPS.
                          type: boolean
                      required:
                      - host
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  stickiness:
                    description: Stickiness keeps a client on one member. Absent means
                      that pacer sets none.
                    properties:
                      cookieName:
                        description: CookieName is the cookie that HAProxy inserts.
                          Absent means mesosphere_server_id.
                        maxLength: 128
                        pattern: ^[A-Za-z0-9_.-]+$
                        type: string
                      maxAgeSeconds:
                        description: MaxAgeSeconds is how long HAProxy honours its
                          cookie. Absent means the browser session.
                        format: int32
                        minimum: 0
                        type: integer
                      profile:
                        description: Profile is the BIG-IP persistence profile. Absent
                          means /Common/cookie or /Common/source_addr.
                        maxLength: 255
                        pattern: ^(/[^/]+){2,}$
                        type: string
                      type:
                        description: Type is Cookie or SourceAddress.
                        enum:
                        - Cookie
                        - SourceAddress
                        type: string
                    required:
                    - type
                    type: object
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: 'name a balancer: set bigip, haproxy or both'
                  rule: has(self.bigip) || has(self.haproxy)
                - message: routes need mode http
                  rule: '!has(self.routes) || (has(self.mode) && self.mode == ''http'')'
                - message: cookie stickiness needs mode http
                  rule: '!has(self.stickiness) || self.stickiness.type != ''Cookie''
                    || (has(self.mode) && self.mode == ''http'')'
                - message: a listener on a BIG-IP needs an address or an addressPool
                  rule: '!has(self.bigip) || !has(self.listener) || has(self.listener.address)
                    || has(self.listener.addressPool)'
                - message: addressPool is for a BIG-IP alone, and takes the place
                    of address
                  rule: '!has(self.listener) || !has(self.listener.addressPool) ||
                    (!has(self.listener.address) && !has(self.haproxy))'
              kubernetes:
                description: |-
                  Kubernetes gives a share of the traffic to a Kubernetes Service. People, Git and pacer shift
                  write it. While it is set, the service outlives its Marathon app.
                properties:
                  exportedPercent:
                    description: |-
                      ExportedPercent is the percent that pacer export wrote. Leave it alone when you edit percent:
                      while the two agree, applying the file does not undo a later pacer shift.
                    format: int32
                    type: integer
                  ipFamily:
                    description: IPFamily is IPv4 or IPv6. Absent means the Service's
                      first family.
                    enum:
                    - IPv4
                    - IPv6
                    type: string
                  namespace:
                    description: Namespace is the Service's. It must be one of pacer's
                      --endpoints-namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  percent:
                    default: 0
                    description: |-
                      Percent is the share of new traffic for the Service, whatever the member counts. The other
                      members get the rest. A side with no healthy member hands its share to the other.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Port is the name or the number of one of the Service's
                      ports. Absent means its only one.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a port's name, or a number from 1 to 65535
                      rule: 'type(self) == int ? self >= 1 && self <= 65535 : size(self)
                        >= 1 && size(self) <= 63'
                  service:
                    description: Service is the Service's name.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  target:
                    description: Target is Pods, the default, if the devices can reach
                      pod addresses, and otherwise NodePorts.
                    enum:
                    - Pods
                    - NodePorts
                    type: string
                required:
                - namespace
                - service
                type: object
              memberSets:
                description: |-
                  MemberSets hold the members, one set for each source. pacer writes the sets whose
                  names start with / or kubernetes:; give your own another name, such as static.
                items:
                  description: MemberSet is the members that come from one source.
                  properties:
                    growth:
                      description: Growth tells which way zdd.py is deploying. It
                        is set only while the app is one of two colours.
                      properties:
                        instances:
                          description: Instances is the app's size when it was last
                            seen.
                          format: int32
                          type: integer
                        version:
                          description: Version is the app's version when it was created
                            or last scaled up.
                          maxLength: 64
                          type: string
                      required:
                      - instances
                      type: object
                    guards:
                      description: Guards holds the protection that the definitions
                        of the set's tasks ask for.
                      items:
                        description: GuardSet is the guards that some members ask
                          for.
                        properties:
                          guards:
                            description: Guards must all be in force on a device before
                              it adds such a member.
                            items:
                              description: Guard is one protection that a task's definition
                                asks for, or that a listener gives.
                              properties:
                                kind:
                                  description: |-
                                    Kind is TLS, ServerTLS, AllowedSources, Paths, RedirectToHTTPS, IRules, Auth, HSTS, BindOptions, ClientCertificate,
                                    VLANs, Routes, NoListener, NoAppIDRoute, MemberTLS, HTTPSRedirect, ForwardedSources, Headers,
                                    or Unsupported for one that pacer cannot give.
                                  type: string
                                values:
                                  description: Values are the profile, networks, paths,
                                    iRules, VLANs or unsupported labels. With none,
                                    any guard of the kind will do.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - kind
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          id:
                            description: ID is what those members have in their field
                              guards.
                            type: string
                        required:
                        - guards
                        - id
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    incomplete:
                      description: Incomplete says that some members could not be
                        listed, so no member leaves the device.
                      type: boolean
                    members:
                      description: Members are sorted by address and port.
                      items:
                        description: Member is one backend.
                        properties:
                          address:
                            description: Address is an IPv4 or IPv6 literal.
                            maxLength: 45
                            pattern: ^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(\.(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*)$
                            type: string
                          checkPort:
                            description: CheckPort is the task's port that haproxy.checkPortIndex
                              names. Absent means that the member's own is probed.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          draining:
                            description: |-
                              Draining marks a member that its source has withdrawn, such as a terminating pod.
                              It gets no new traffic, keeps its connections, and is never added.
                            type: boolean
                          endpoint:
                            description: Endpoint names the Kubernetes pod or node
                              that listens there.
                            type: string
                          guards:
                            description: Guards is the id of an entry in the set's
                              guards. A device adds the member only while those are
                              in force there.
                            type: string
                          host:
                            description: Host is the task's agent, unless that is
                              the address. HAProxy's name for the member begins with
                              it.
                            maxLength: 253
                            type: string
                          port:
                            description: Port is the backend's port.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          shared:
                            description: Shared marks a fixed target that other tasks
                              stand for too, so it goes on serving while this task
                              is drained for a kill.
                            type: boolean
                          successor:
                            description: Successor says that the task took the address
                              of one with other guards, so it does not inherit that
                              one's place on a device.
                            type: boolean
                          superseded:
                            description: |-
                              Superseded marks a task that zdd.py or depcon is about to kill. A device takes
                              one such member offline for each member of the new version that it has up.
                              With draining, the task has been killed, and leaves the device.
                            type: boolean
                          taskID:
                            description: TaskID is the Marathon task that listens
                              there. Absent for a static member.
                            type: string
                          unconfirmed:
                            description: Unconfirmed marks a member of unknown health.
                              It stays if it is on the device, and is never added.
                            type: boolean
                          unhealthy:
                            description: |-
                              Unhealthy marks a member whose task fails a health check in Marathon. The device's
                              monitors decide whether it gets traffic, and no new monitor is tried on it.
                            type: boolean
                        required:
                        - address
                        - port
                        type: object
                      maxItems: 6000
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name identifies the set. pacer names an app's set
                        after the app id, with its leading slash.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    weight:
                      description: |-
                        Weight is the set's share of traffic in percent, whatever its size. Sets without one
                        share what is left. With no weights at all, every member counts the same.
                        With spec.kubernetes, weights divide the share that Kubernetes does not get.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              paused:
                description: Paused stops every device write for this service, member
                  changes included.
                type: boolean
              sample:
                description: Sample asks the devices to count how each member set's
                  requests end. A Rollout writes it while it judges a canary.
                properties:
                  requestedBy:
                    description: RequestedBy names the writer, as in a drain.
                    type: string
                  round:
                    description: Round changes when a step begins and when its pause
                      is over, so that it ends on evidence that is read afterwards.
                    format: int32
                    type: integer
                  token:
                    description: Token is new for each trial. Counts start from zero
                      when it changes.
                    maxLength: 64
                    type: string
                required:
                - token
                type: object
              shift:
                description: Shift is the last pacer shift. It overrides a spec.kubernetes
                  that comes from an older file.
                properties:
                  inPlaceOf:
                    description: InPlaceOf is spec.kubernetes as a file had it then.
                      Absent means that no file had been applied.
                    properties:
                      exportedPercent:
                        description: |-
                          ExportedPercent is the percent that pacer export wrote. Leave it alone when you edit percent:
                          while the two agree, applying the file does not undo a later pacer shift.
                        format: int32
                        type: integer
                      ipFamily:
                        description: IPFamily is IPv4 or IPv6. Absent means the Service's
                          first family.
                        enum:
                        - IPv4
                        - IPv6
                        type: string
                      namespace:
                        description: Namespace is the Service's. It must be one of
                          pacer's --endpoints-namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      percent:
                        default: 0
                        description: |-
                          Percent is the share of new traffic for the Service, whatever the member counts. The other
                          members get the rest. A side with no healthy member hands its share to the other.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      port:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Port is the name or the number of one of the
                          Service's ports. Absent means its only one.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a port's name, or a number from 1 to 65535
                          rule: 'type(self) == int ? self >= 1 && self <= 65535 :
                            size(self) >= 1 && size(self) <= 63'
                      service:
                        description: Service is the Service's name.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      target:
                        description: Target is Pods, the default, if the devices can
                          reach pod addresses, and otherwise NodePorts.
                        enum:
                        - Pods
                        - NodePorts
                        type: string
                    required:
                    - namespace
                    - service
                    type: object
                  kubernetes:
                    description: Kubernetes is the side that is in force. Absent means
                      that it was detached.
                    properties:
                      exportedPercent:
                        description: |-
                          ExportedPercent is the percent that pacer export wrote. Leave it alone when you edit percent:
                          while the two agree, applying the file does not undo a later pacer shift.
                        format: int32
                        type: integer
                      ipFamily:
                        description: IPFamily is IPv4 or IPv6. Absent means the Service's
                          first family.
                        enum:
                        - IPv4
                        - IPv6
                        type: string
                      namespace:
                        description: Namespace is the Service's. It must be one of
                          pacer's --endpoints-namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      percent:
                        default: 0
                        description: |-
                          Percent is the share of new traffic for the Service, whatever the member counts. The other
                          members get the rest. A side with no healthy member hands its share to the other.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      port:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Port is the name or the number of one of the
                          Service's ports. Absent means its only one.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a port's name, or a number from 1 to 65535
                          rule: 'type(self) == int ? self >= 1 && self <= 65535 :
                            size(self) >= 1 && size(self) <= 63'
                      service:
                        description: Service is the Service's name.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      target:
                        description: Target is Pods, the default, if the devices can
                          reach pod addresses, and otherwise NodePorts.
                        enum:
                        - Pods
                        - NodePorts
                        type: string
                    required:
                    - namespace
                    - service
                    type: object
                type: object
              source:
                description: |-
                  Source is the Marathon app that this object was generated from. pacer writes it.
                  Absent means that the object is hand-written.
                properties:
                  allowWildcard:
                    description: AllowWildcard says that the operator lets labels
                      ask for every address.
                    type: boolean
                  approvedPort:
                    description: 'ApprovedPort is the port that an approval covers
                      if spec.declared has no appPort: the one that the service had
                      at the time.'
                    properties:
                      containerPort:
                        description: ContainerPort is the port inside the container.
                          It decides where both sides have one.
                        format: int32
                        type: integer
                      name:
                        description: Name is the port's name, which decides otherwise.
                        maxLength: 255
                        type: string
                      only:
                        description: Only says that such a port is the app's only
                          one, so it is the same whatever number Marathon gives it.
                        type: boolean
                      servicePort:
                        description: ServicePort stands in for a port that has neither.
                        format: int32
                        type: integer
                    type: object
                  group:
                    description: Group is the app id, or the name of the deployment
                      group whose apps feed the service.
                    maxLength: 1024
                    type: string
                  keepTLS:
                    description: |-
                      KeepTLS says that generated lacks TLS only because its label cannot be used, so generated is not applied.
                      pacer reads it in objects of its first release, and never sets it.
                    type: boolean
                  lookup:
                    description: Lookup finds the service on a BIG-IP while its labels
                      are invalid and there are no last good settings.
                    properties:
                      anyPort:
                        description: AnyPort says that the port at the end of the
                          name is in doubt, and that the app has no other service.
                        type: boolean
                      iapp:
                        description: IApp is set if the service is one.
                        properties:
                          memberTable:
                            description: MemberTable is the table that gets one row
                              for each member. Absent means none.
                            properties:
                              columns:
                                description: Columns say what each cell of a member's
                                  row holds.
                                items:
                                  description: IAppColumn is one column of the member
                                    table.
                                  properties:
                                    kind:
                                      description: Kind fills the column with the
                                        member's IPAddress or Port. Absent means that
                                        value fills it.
                                      enum:
                                      - IPAddress
                                      - Port
                                      type: string
                                    name:
                                      description: Name is the column's name in the
                                        template.
                                      type: string
                                    value:
                                      description: Value is the same text in every
                                        row.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              name:
                                description: Name is the table's name in the template,
                                  such as pool__members.
                                type: string
                            required:
                            - name
                            type: object
                          options:
                            additionalProperties:
                              type: string
                            description: Options are properties of the application
                              service itself, such as description or trafficGroup.
                            type: object
                            x-kubernetes-map-type: atomic
                          tables:
                            additionalProperties:
                              description: IAppTable is a table with fixed content.
                              properties:
                                columns:
                                  description: Columns are the column names.
                                  items:
                                    type: string
                                  type: array
                                rows:
                                  description: Rows hold one cell for each column.
                                  items:
                                    items:
                                      type: string
                                    type: array
                                  type: array
                              type: object
                            description: Tables are the template's fixed tables, by
                              name.
                            type: object
                            x-kubernetes-map-type: atomic
                          template:
                            description: Template is the path of the iApp template,
                              such as /Common/f5.http.
                            maxLength: 255
                            minLength: 1
                            type: string
                          variables:
                            additionalProperties:
                              type: string
                            description: Variables are the template's variables.
                            type: object
                            x-kubernetes-map-type: atomic
                        required:
                        - template
                        type: object
                      name:
                        description: Name is the name of the pool or the iApp.
                        maxLength: 255
                        type: string
                      partition:
                        description: Partition is the BIG-IP partition that the labels
                          name.
                        maxLength: 255
                        type: string
                    required:
                    - name
                    - partition
                    type: object
                  marathon:
                    description: Marathon is the framework id of the Marathon that
                      runs the app.
                    maxLength: 255
                    type: string
                  pod:
                    description: Pod says that the group is a Marathon pod, whose
                      ports are its endpoints. It loses any tie with an app.
                    type: boolean
                  portIndex:
                    description: PortIndex counts the app's service ports from 0.
                    format: int32
                    type: integer
                  protection:
                    description: Protection is what the labels ask of HAProxy while
                      they are invalid.
                    properties:
                      groups:
                        description: Groups are the HAProxy groups that the service
                          is for.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      guards:
                        description: Guards are those that say who may get in. A service
                          that lacks one is closed.
                        items:
                          description: Guard is one protection that a task's definition
                            asks for, or that a listener gives.
                          properties:
                            kind:
                              description: |-
                                Kind is TLS, ServerTLS, AllowedSources, Paths, RedirectToHTTPS, IRules, Auth, HSTS, BindOptions, ClientCertificate,
                                VLANs, Routes, NoListener, NoAppIDRoute, MemberTLS, HTTPSRedirect, ForwardedSources, Headers,
                                or Unsupported for one that pacer cannot give.
                              type: string
                            values:
                              description: Values are the profile, networks, paths,
                                iRules, VLANs or unsupported labels. With none, any
                                guard of the kind will do.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - kind
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      logins:
                        description: Logins are the routes that are to ask for a password.
                          Until they do, other services' paths within them are closed.
                        items:
                          description: Route matches requests on a shared listener.
                          properties:
                            host:
                              description: |-
                                Host is the request's host name, in lower case. *.example.com matches every name that ends in .example.com,
                                and * alone matches all.
                              maxLength: 253
                              pattern: ^(\*|(\*\.)?[a-z0-9_.-]+)$
                              type: string
                            hostPort:
                              description: HostPort is the port that the request's
                                Host header must name. Absent matches any port, or
                                none.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            ignoreCase:
                              description: IgnoreCase matches the path in any letter
                                case.
                              type: boolean
                            path:
                              description: Path is how the request's path begins.
                                Absent matches all.
                              maxLength: 1024
                              pattern: ^/[!-~]*$
                              type: string
                            pathType:
                              description: |-
                                PathType is Prefix, where /cart also matches /cartoon, or Segments, where it matches only /cart and what is
                                below it. Absent means Prefix.
                              enum:
                              - Prefix
                              - Segments
                              type: string
                            priority:
                              description: Priority orders the path routes of one
                                host, highest first. Ties go to the longer path.
                              format: int32
                              type: integer
                            redirectToHTTPS:
                              description: RedirectToHTTPS answers plain HTTP with
                                a redirect to HTTPS.
                              type: boolean
                          required:
                          - host
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - guards
                    type: object
                  requireApproval:
                    description: 'RequireApproval keeps generated from being applied:
                      only declared settings reach a device.'
                    type: boolean
                required:
                - group
                type: object
              state:
                description: |-
                  State Absent removes the service from the devices; the object goes once they confirm.
                  The default is Present.
                enum:
                - Present
                - Absent
                type: string
              switch:
                description: |-
                  Switch turns the whole service off or on. pacer service disable and enable write it. Absent
                  leaves the service as each device has it, so losing this field turns nothing on.
                properties:
                  reason:
                    description: Reason is free text for whoever is on call next.
                    maxLength: 1024
                    type: string
                  since:
                    description: Since is when the decision was made.
                    format: date-time
                    type: string
                  state:
                    description: |-
                      State Disabled turns new connections away for as long as it stands. Enabled turns the service
                      on once, so a listener that someone disables on the device afterwards stays off.
                    enum:
                    - Enabled
                    - Disabled
                    type: string
                  token:
                    description: Token tells one request to enable from the next.
                      Change it to enable the service again.
                    maxLength: 64
                    type: string
                required:
                - state
                type: object
                x-kubernetes-map-type: atomic
              upcoming:
                description: Upcoming asks the devices whether they would take a new
                  version's settings. A Rollout writes it.
                properties:
                  services:
                    description: Services are this service, if its settings will change,
                      and any that the new version adds.
                    items:
                      description: UpcomingService is one service as a new version
                        would have it.
                      properties:
                        name:
                          description: Name is the name that its object has, or will
                            have.
                          type: string
                        settings:
                          description: Settings have the form of spec.generated.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      - settings
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  token:
                    description: Token is new for each question. A device's verdict
                      repeats it.
                    maxLength: 64
                    type: string
                required:
                - services
                - token
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is what the devices serve, and why that differs from
              the spec if it does.
            properties:
              address:
                description: Address is the ADDRESS:PORT that is being served, which
                  may lag the spec.
                type: string
              addressProblem:
                description: AddressProblem says why the service's pool has given
                  it no address, or what is amiss with the one that it keeps.
                properties:
                  blocking:
                    description: Blocking says that the service is not Ready until
                      this is fixed. Otherwise it is only Degraded.
                    type: boolean
                  label:
                    description: Label is the full name of the label at fault, if
                      one is.
                    type: string
                  message:
                    description: Message names the value and what is wrong with it.
                    type: string
                  reason:
                    description: Reason is a stable word for the kind of problem,
                      such as InvalidLabel.
                    type: string
                required:
                - message
                - reason
                type: object
              app:
                description: App is the app or deployment group that the members come
                  from. It is absent once the service has outlived it.
                type: string
              changes:
                description: Changes holds the latest changes of this status, for
                  pacer history.
                type: string
              conditions:
                description: Conditions are Ready and, while they hold, Reconciling,
                  Stalled, Degraded and Overridden.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              devices:
                description: Devices holds one report for each device that serves
                  the service.
                items:
                  description: DeviceStatus is one device's report on a service. Only
                    that device's reconciler writes it.
                  properties:
                    addresses:
                      description: Addresses are the ADDRESS:PORT pairs that the device
                        serves.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    appliedGeneration:
                      description: AppliedGeneration is the latest generation that
                        the device accepted in full.
                      format: int64
                      type: integer
                    disabled:
                      description: |-
                        Disabled says that the device turns the service's new connections away, because of
                        spec.switch or because a person disabled its listener there.
                      type: boolean
                    inherited:
                      description: |-
                        Inherited says that the device had the service before this store knew of it, and keeps its settings
                        and disabled members until pacer restore or pacer accept.
                      type: boolean
                    kept:
                      description: Kept lists what the listener has beyond its settings,
                        such as VLANs or policies. pacer leaves these alone.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    members:
                      description: Members has detail for every draining member and
                        the first 100 others that are not up.
                      items:
                        description: MemberStatus is the state of one member on one
                          device.
                        properties:
                          byHand:
                            description: ByHand says that a person turned the member
                              off on the device. pacer leaves it off.
                            type: boolean
                          connections:
                            description: Connections is the count of open connections,
                              read after the member went offline. Absent means unknown.
                            format: int64
                            type: integer
                          drainTokens:
                            description: DrainTokens echoes the drains that the device
                              has acted on.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          member:
                            description: Member is the ADDRESS:PORT.
                            type: string
                          state:
                            description: State is Checking, Down, Disabled, Offline,
                              Missing (not on the device) or Unknown.
                            type: string
                          taskID:
                            description: TaskID is the Marathon task that listens
                              there.
                            type: string
                        required:
                        - member
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: Message is the device's refusal, or what pacer
                        is waiting for.
                      type: string
                    name:
                      description: Name is the name of the device's LoadBalancer object.
                      type: string
                    observedGeneration:
                      description: ObservedGeneration is the generation that reason
                        and message describe.
                      format: int64
                      type: integer
                    pending:
                      description: Pending lists the first 20 changes that have not
                        been made, as in a dry run or a pause.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    placement:
                      description: Placement names what pacer owns on the device for
                        this service, adopted objects included.
                      properties:
                        authorship:
                          description: Authorship tells pacer's changes from people's
                            where the device has no mark that does.
                          properties:
                            byHand:
                              description: ByHand lists the members that people turned
                                off, so that one that leaves the pool and returns
                                stays off.
                              items:
                                description: MemberStatus is the state of one member
                                  on one device.
                                properties:
                                  byHand:
                                    description: ByHand says that a person turned
                                      the member off on the device. pacer leaves it
                                      off.
                                    type: boolean
                                  connections:
                                    description: Connections is the count of open
                                      connections, read after the member went offline.
                                      Absent means unknown.
                                    format: int64
                                    type: integer
                                  drainTokens:
                                    description: DrainTokens echoes the drains that
                                      the device has acted on.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  member:
                                    description: Member is the ADDRESS:PORT.
                                    type: string
                                  state:
                                    description: State is Checking, Down, Disabled,
                                      Offline, Missing (not on the device) or Unknown.
                                    type: string
                                  taskID:
                                    description: TaskID is the Marathon task that
                                      listens there.
                                    type: string
                                required:
                                - member
                                - state
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            drained:
                              additionalProperties:
                                description: MemberState is what a device says of
                                  a member.
                                type: string
                              description: Drained gives, by ADDRESS:PORT, the state
                                of the members that pacer drained without marking
                                them.
                              type: object
                            listener:
                              description: Listener is what pacer set on a virtual
                                server that it has not had to write yet, in the form
                                of a mark.
                              type: string
                            pool:
                              description: Pool is the same for the pool.
                              type: string
                            switch:
                              description: Switch is the state and token of the last
                                spec.switch that was carried out.
                              type: string
                            weighted:
                              description: Weighted says that the members' ratios
                                are pacer's, to be reset when the service has no weights
                                any more.
                              type: boolean
                          type: object
                        iapp:
                          description: IApp says that the name is an iApp's.
                          type: boolean
                        listener:
                          description: Listener says that the listener of that name
                            is pacer's too.
                          type: boolean
                        name:
                          description: Name is the name of the pool, listener or iApp.
                          type: string
                        origin:
                          description: 'Origin is the origin in the objects'' marks:
                            a Marathon framework id, or declared.'
                          type: string
                        partition:
                          description: Partition is the BIG-IP partition.
                          type: string
                      required:
                      - name
                      type: object
                    reason:
                      description: Reason is Applied, or a stable word for why not,
                        such as Refused or Unreachable.
                      type: string
                    sample:
                      description: Sample answers spec.sample. A device that has no
                        such counts leaves it out.
                      properties:
                        error:
                          description: Error says why the latest reading failed. The
                            counts are then those of the one before.
                          type: string
                        http:
                          description: HTTP says that the device reads the answers.
                            Otherwise it cannot tell a 5xx from any other.
                          type: boolean
                        sets:
                          additionalProperties:
                            description: RequestCounts says how requests ended. On
                              a TCP service each connection is one request.
                            properties:
                              failures:
                                description: Failures is how many had their connection
                                  refused, cut or timed out.
                                format: int64
                                type: integer
                              requests:
                                description: Requests is how many were answered or
                                  failed. One that is retried counts for each member
                                  that it went to.
                                format: int64
                                type: integer
                              serverErrors:
                                description: ServerErrors is how many of those got
                                  a 5xx answer.
                                format: int64
                                type: integer
                              unanswered:
                                description: Unanswered is how many more were sent,
                                  and have neither an answer nor a failure.
                                format: int64
                                type: integer
                            required:
                            - requests
                            type: object
                          description: Sets holds the counts of each member set, by
                            its name. They survive reloads, restarts and members that
                            leave.
                          type: object
                        since:
                          description: Since is when the device began to count, or
                            went on after a restart of its pacer.
                          format: date-time
                          type: string
                        token:
                          description: Token is that of the request.
                          type: string
                      required:
                      - token
                      type: object
                    split:
                      description: Split is how the device divides the traffic of
                        a service that has spec.kubernetes, or has lost it and still
                        has pods.
                      properties:
                        kubernetesUp:
                          description: KubernetesUp is the same count for pods or
                            nodes.
                          format: int32
                          type: integer
                        marathonUp:
                          description: MarathonUp is how many tasks and static members
                            pass the monitor and are not drained, even at 0 percent.
                          format: int32
                          type: integer
                        percent:
                          description: Percent is the share that the device's weights
                            give to Kubernetes, counting healthy members only.
                          format: int32
                          type: integer
                      required:
                      - kubernetesUp
                      - marathonUp
                      - percent
                      type: object
                    total:
                      description: Total is how many members are on the device.
                      format: int32
                      type: integer
                    up:
                      description: Up is how many members take new traffic, or would
                        if their side of a split had a share.
                      format: int32
                      type: integer
                    warnings:
                      description: Warnings name settings that this device cannot
                        honour, and repeated drift.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    withheld:
                      description: Withheld lists the first 20 changes that pacer
                        accept would make.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              kubernetes:
                description: Kubernetes is what pacer last read of the Service in
                  spec.kubernetes.
                properties:
                  memberSet:
                    description: MemberSet names the set that this is about, and so
                      the Service and port.
                    type: string
                  problem:
                    description: Problem is why the Service gives no members, or why
                      they are not being followed.
                    properties:
                      blocking:
                        description: Blocking says that the service is not Ready until
                          this is fixed. Otherwise it is only Degraded.
                        type: boolean
                      label:
                        description: Label is the full name of the label at fault,
                          if one is.
                        type: string
                      message:
                        description: Message names the value and what is wrong with
                          it.
                        type: string
                      reason:
                        description: Reason is a stable word for the kind of problem,
                          such as InvalidLabel.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                required:
                - memberSet
                type: object
              members:
                description: Members is UP/TOTAL on the device that serves the traffic.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe; -1 until pacer has seen the object.
                format: int64
                type: integer
              partition:
                description: Partition is the BIG-IP partition of the service.
                type: string
              ready:
                description: Ready repeats the status of the Ready condition, for
                  field selectors.
                type: string
              reason:
                description: Reason repeats the reason of the Ready condition, for
                  field selectors.
                type: string
              source:
                description: Source is what pacer found wrong with the app, or left
                  out of it.
                properties:
                  gone:
                    description: Gone says that Marathon no longer has the app, and
                      that spec.kubernetes keeps the service in being.
                    type: boolean
                  held:
                    description: Held says that the service, or some of its members,
                      vanished from Marathon and the removal is held.
                    type: boolean
                  leftOut:
                    description: LeftOut lists the first 20 tasks that are not members,
                      with the reason.
                    items:
                      description: LeftOutTask is a task that is not a member.
                      properties:
                        message:
                          description: Message gives the detail.
                          type: string
                        reason:
                          description: Reason is a stable word, such as Unhealthy
                            or NotRunning.
                          type: string
                        taskID:
                          description: TaskID is Marathon's id of the task.
                          type: string
                      required:
                      - reason
                      - taskID
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  leftOutCount:
                    description: LeftOutCount is how many tasks are not members.
                    format: int32
                    type: integer
                  problems:
                    description: Problems are the labels and fields that could not
                      be used as written.
                    items:
                      description: Problem is one thing wrong with an app.
                      properties:
                        blocking:
                          description: Blocking says that the service is not Ready
                            until this is fixed. Otherwise it is only Degraded.
                          type: boolean
                        label:
                          description: Label is the full name of the label at fault,
                            if one is.
                          type: string
                        message:
                          description: Message names the value and what is wrong with
                            it.
                          type: string
                        reason:
                          description: Reason is a stable word for the kind of problem,
                            such as InvalidLabel.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              split:
                description: Split is the Service in spec.kubernetes and the share
                  that it gets, with the wanted share if that differs.
                type: string
              verdicts:
                description: Verdicts answer spec.upcoming. Each device that its settings
                  name gives one, even if it does not serve the service yet.
                items:
                  description: Verdict is a device's answer to spec.upcoming.
                  properties:
                    device:
                      description: Device is the name of the LoadBalancer.
                      type: string
                    refusal:
                      description: Refusal is why the device would not take the settings.
                        Absent means that it found nothing against them.
                      type: string
                    token:
                      description: Token is that of the question.
                      type: string
                  required:
                  - device
                  - token
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - device
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.app
    - jsonPath: .status.address
    - jsonPath: .status.partition
    - jsonPath: .status.ready
    - jsonPath: .status.reason
    served: true
    storage: true
    subresources:
      status: {}
