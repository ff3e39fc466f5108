# pacer's settings. Each key is a flag that `pacer run --help` lists. Upgrades keep this file.
# Fill it in, check it, and start pacer:
#
#   cd / && sudo -u pacer pacer doctor --config /etc/pacer/pacer.yaml --data-dir /var/lib/pacer
#   sudo systemctl enable --now pacer

# marathon: [http://marathon-1.example.com:8080, http://marathon-2.example.com:8080]

# For a BIG-IP. The group pacer must be able to read both files.
# hostname: bigip.example.com
# partition: [mesos]
# username: pacer
# password-file: /etc/pacer/bigip-password
# bigip-ca-cert: /etc/pacer/bigip-ca.pem

# For an HAProxy on this host, which pacer starts.
# haproxy-group: [external]

# Shows what would change, and changes nothing.
# dry-run: true
